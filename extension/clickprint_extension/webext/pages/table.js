/** The table in which the review and history pages list visits, newest first and a page at a time. */

import { readable } from "./names.js";
import { element, make, onUse, text, when } from "./page.js";

/** @typedef {{time: number, what: (string | Node)[], details: string, action: string | Node}} Row */

/**
 * Fill the element `#table`, and return the function that draws a page of rows in it.
 * @param {{newest: () => Promise<unknown>, older: () => Promise<unknown>}} turnTo
 */
export function pagedTable(turnTo) {
  const unseen = Object.assign(make("span", text("remove")), { className: "unseen" });
  const headings = [text("columnTime"), text("columnWhat"), text("columnDetails"), unseen];
  const head = make("tr", ...headings.map((name) => Object.assign(make("th", name), { scope: "col" })));
  const body = Object.assign(make("tbody"), { id: "rows" });
  const table = Object.assign(make("table", make("thead", head), body), { id: "events" });
  const [newest, older] = /** @type {const} */ (["newest", "older"]).map((id) =>
    onUse(Object.assign(make("button", text(id)), { id, hidden: true }), turnTo[id]),
  );
  element("table").append(table, Object.assign(make("div", newest, older), { className: "row" }));

  /**
   * @param {Row[]} rows
   * @param {{hasNewer: boolean, hasOlder: boolean}} place
   */
  return function draw(rows, { hasNewer, hasOlder }) {
    body.replaceChildren(...rows.map(tableRow));
    table.hidden = !rows.length;
    newest.hidden = !hasNewer;
    older.hidden = !hasOlder;
  };
}

/**
 * @param {string} subject a site or an address, which tells a screen reader's user one button from the next
 * @param {() => Promise<unknown>} action
 */
export function removeButton(subject, action) {
  const button = make("button", text("remove"));
  button.ariaLabel = text("removeNamed", readable(subject));
  return onUse(button, action);
}

/** @param {Row} row */
function tableRow({ time, what, details, action }) {
  const cells = [[when(time, "medium")], what, [details], [action]];
  return make("tr", ...cells.map((cell) => make("td", ...cell)));
}
