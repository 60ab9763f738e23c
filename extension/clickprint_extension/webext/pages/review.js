/** Exactly what is waiting to be sent, and the participant's own list of excluded sites. */

import { readable } from "./names.js";
import { ask, attempt, element, input, live, make, onUse, openPage, text } from "./page.js";
import { pagedTable, removeButton } from "./table.js";

/** @type {number | undefined} The page of events shown is the one before this key. */
let before;
/** @type {View | undefined} */
let shown;

async function read() {
  const view = { before, everything: input("everything").checked };
  const [{ waiting, excluded, reviewMinutes }, page] = await Promise.all([
    ask("overview"),
    ask("waiting", view),
  ]);
  return { waiting, excluded, reviewMinutes, before, ...page };
}

/** @typedef {Awaited<ReturnType<typeof read>>} View */

/** @param {View} view */
function draw(view) {
  shown = view;
  element("intro").textContent = view.reviewMinutes
    ? text("reviewPeriod", view.reviewMinutes)
    : text("noReview");
  element("count").textContent = view.waiting ? text("waitingCount", view.waiting) : text("nothingWaiting");
  if (view.waiting && !view.events.length && view.before === undefined)
    element("count").append(` ${text("noVisitWaiting")}`);
  element("count").dataset.waiting = String(view.waiting);
  for (const id of ["send-now", "remove-all"]) element(id).toggleAttribute("disabled", !view.waiting);

  const focused = document.activeElement?.id;
  drawTable(view.events.map(eventRow), { hasNewer: view.before !== undefined, hasOlder: view.more });
  element("excluded").replaceChildren(...view.excluded.map(siteItem));
  if (focused) (document.getElementById(focused) ?? element("count")).focus({ preventScroll: true });
}

/** @param {View["events"][number]} event */
function eventRow(event) {
  const { key, time, kind, url, title, transition, automatic, sealed } = event;
  const numbers = /** @type {const} */ (["tab", "window", "opener"]).map(
    (name) => event[name] !== undefined && text(`field_${name}`, String(event[name])),
  );
  const details = [
    transition && text(`transition_${transition}`),
    automatic && text("automatic"),
    ...(input("everything").checked ? numbers : []),
  ];
  const what = [url ? make("strong", readable(url)) : text(`kind_${kind}`), title ? make("div", title) : ""];
  const remove = () => ask("remove", key).then(refresh);
  // The id lets the button keep the focus when the page is drawn again.
  const action = url ? Object.assign(removeButton(url, remove), { id: `remove-${key}` }) : "";
  return {
    time,
    what,
    details: details.filter(Boolean).join(" · "),
    action: sealed ? text("beingSent") : action,
  };
}

/** @param {string} site */
function siteItem(site) {
  const button = make("button", text("recordAgain"));
  Object.assign(button, { id: `include-${site}`, ariaLabel: text("recordAgainNamed", readable(site)) });
  onUse(button, () => ask("include", site).then(refresh));
  return make("li", make("span", readable(site)), button);
}

/** @param {number | undefined} key */
function turnTo(key) {
  before = key;
  return refresh();
}

const drawTable = pagedTable({
  newest: () => turnTo(undefined),
  older: () => turnTo(shown?.events.at(-1)?.key),
});
const refresh = live(read, draw);

onUse(element("send-now"), () => ask("sendNow", shown?.next).then(refresh));
onUse(element("remove-all"), () => ask("removeAll").then(() => turnTo(undefined)));
element("everything").addEventListener("change", () => attempt(() => turnTo(undefined)));
onUse(element("add-site"), async () => {
  await ask("exclude", input("site").value);
  input("site").value = "";
  await refresh();
});

await openPage(text("reviewHeading"), refresh);
