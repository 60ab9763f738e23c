/** Numbers, dates and lists in the verdict's sentences. */

export const MOST_LISTED = 10;

/** @param {number} count */
export function counted(count) {
  return count.toLocaleString("en-US");
}

/** @param {number} count */
export function countedEntries(count) {
  return `${counted(count)} ${count === 1 ? "entry" : "entries"}`;
}

/** @param {Iterable<number>} positions */
export function listedEntries(positions) {
  const ordered = [...positions].sort((one, other) => one - other);
  const listed = ordered.slice(0, MOST_LISTED).join(", ") + (ordered.length > MOST_LISTED ? " and more" : "");
  return `${ordered.length > 1 ? "entries" : "entry"} ${listed}`;
}

/** @param {number} time in Unix milliseconds */
export function moment(time) {
  const written = new Date(time).toJSON();
  return written ? `${written.slice(0, 10)} at ${written.slice(11, 16)} UTC` : "an unknown day";
}
