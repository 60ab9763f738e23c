/**
 * When a changed address is another page, as `docs/measures.md` defines it. Browsers report `pushState` and
 * `replaceState` alike, so only the address can tell.
 */

import { webUrl } from "./capture.js";

const SEARCH_KEYS = new Set(
  "k keyword keywords kw p q query s search search_query searchterm term terms text wd".split(" "),
);
const NAMING_KEYS = /^(v|t?id|\w+_id|\w+Id|article|item|product|story|thread|title|topic|video)$/;
/** A place on a map, with its zoom and all that follows, and the number of a part of a list. */
const VIEW = /\/(\d{1,2}\/)?@?-?\d{1,3}\.\d+[,/]-?\d{1,3}\.\d+.*|\/(page|seite|pagina)[/-]?\d+\/?$/;

/**
 * The address of the page itself. Firefox's Reader View has it inside its own.
 * @param {string} address
 */
export function pageAddress(address) {
  return (isReaderView(address) && new URL(address).searchParams.get("url")) || address;
}

/** @param {string} address */
export function isReaderView(address) {
  return address.startsWith("about:reader?");
}

/**
 * The parts of an address that are compared: all but its fragment, its `path` without the state of the view, its
 * `name`, which adds the parts of the query that say which page it is, and the search `terms` among those.
 * A web page also has an `origin`.
 * @param {string} address
 * @param {string | null} recorded its recorded form, since what the study keeps of a query names the page too
 */
export function partsOf(address, recorded) {
  const [whole] = address.split("#", 1);
  const url = webUrl(whole);
  if (!url) return { whole, path: whole, name: whole, terms: "" };
  const { origin } = url;
  const path = origin + url.pathname.replace(VIEW, "").replace(/\/$/, "");
  const kept = new URLSearchParams(recorded?.split("?")[1]);
  const pairs = [...url.searchParams];
  const searched = pairs.filter(([key]) => SEARCH_KEYS.has(key) || kept.has(key));
  const naming = pairs.filter((pair) => pair[1] && (searched.includes(pair) || NAMING_KEYS.test(pair[0])));
  const terms = searched.flatMap(([key, value]) => (NAMING_KEYS.test(key) ? [] : value));
  const name = [path, ...naming.map(String).sort()].join(" ");
  return { origin, whole, path, name, terms: terms.join(" ") };
}

/**
 * Whether new search terms only add to the old ones.
 * @param {string} before
 * @param {string} after
 */
export function isTyping(before, after) {
  const [old, now] = [before, after].map((terms) => terms.split(" "));
  return after !== before && old.every((word) => now.some((other) => other.startsWith(word)));
}
