/** Donating earlier history: read it, review it, send it. Until then it is only in this page's memory. */

import { holdOffGuard, withHistory } from "../rules/borrowing.js";
import { Capture, hostOf } from "../rules/capture.js";
import { earlierVisits } from "../rules/history.js";
import { readable } from "./names.js";
import { ask, element, input, make, onUse, openPage, text, when } from "./page.js";
import { pagedTable, removeButton } from "./table.js";

const VISITS_A_PAGE = 100;
const FIRST_SITES = 10;
/** So many of the longest addresses still fit into one request. */
const VISITS_A_REQUEST = 1000;

/** @type {EarlierVisit[]} Oldest first. */
let visits = [];
let shown = { skipped: 0, sites: FIRST_SITES };

/**
 * @param {"closed" | "offered" | "working" | "reviewing" | "sent"} step
 * @param {string} status
 */
function enter(step, status) {
  document.body.dataset.step = step;
  for (const node of document.querySelectorAll("[data-steps]")) {
    node.toggleAttribute("hidden", node.getAttribute("data-steps") !== step);
  }
  element("status").textContent = status;
  if (document.activeElement?.closest("[hidden]")) element("status").focus();
}

async function offer() {
  visits = [];
  const terms = await ask("historyTerms");
  if (!terms) return enter("closed", text("historyClosed"));
  element("intro").textContent = text("historyIntro", when(terms.start), when(terms.end));
  element("synced").textContent = location.protocol === "moz-extension:" ? text("historySynced") : "";
  enter("offered", terms.stored ? text("historyStored", terms.stored) : text("historyPermission"));
}

async function read() {
  const terms = await ask("historyTerms");
  if (!terms) throw new Error("outside_consent");
  enter("working", text("historyReading"));
  const offsetAt = (/** @type {number} */ time) => -new Date(time).getTimezoneOffset();
  return earlierVisits(chrome.history, new Capture(terms.policy, terms.excluded), { ...terms, offsetAt });
}

/** The visits whose address holds what is in the search field. */
function found() {
  const word = input("search").value.trim().toLowerCase();
  return word ? visits.filter(({ url }) => `${url} ${readable(url)}`.toLowerCase().includes(word)) : visits;
}

function review() {
  const matching = found();
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const host of matching.map(({ url }) => hostOf(url))) counts.set(host, (counts.get(host) ?? 0) + 1);
  const sites = [...counts].sort((a, b) => b[1] - a[1]);
  if (shown.skipped >= matching.length) shown.skipped = 0;
  const end = matching.length - shown.skipped;
  const page = matching.slice(Math.max(end - VISITS_A_PAGE, 0), end).reverse();

  element("sites").replaceChildren(...sites.slice(0, shown.sites).map(siteItem));
  drawTable(page.map(visitRow), { hasNewer: shown.skipped > 0, hasOlder: end > VISITS_A_PAGE });
  element("more-sites").hidden = sites.length <= shown.sites;
  element("remove-found").hidden = matching === visits || !matching.length;
  element("send").toggleAttribute("disabled", !visits.length);
  element("status").dataset.visits = String(visits.length);
  enter("reviewing", text("historyCount", visits.length));
}

/** @param {[string, number]} counted */
function siteItem([host, count]) {
  const button = removeButton(host, async () => remove(({ url }) => hostOf(url) === host));
  button.dataset.site = host;
  return make("li", make("span", text("historySite", readable(host), count)), button);
}

/** @param {EarlierVisit} visit */
function visitRow(visit) {
  const { time, url, transition } = visit;
  const action = removeButton(url, async () => remove((other) => other === visit));
  return { time, what: [make("strong", readable(url))], details: text(`transition_${transition}`), action };
}

/** @param {(visit: EarlierVisit) => boolean} goes */
function remove(goes) {
  visits = visits.filter((visit) => !goes(visit));
  review();
  element("status").focus({ preventScroll: true });
}

/** @param {Partial<typeof shown>} change */
async function show(change) {
  shown = { ...shown, ...change };
  review();
}

/** After a failure the review goes on with what has not been sent. */
async function send() {
  const total = visits.length;
  const sent = { stored: 0, repeated: 0 };
  try {
    while (visits.length) {
      enter("working", text("historySending", total - visits.length, total));
      const { stored, repeated } = await ask("donate", visits.slice(0, VISITS_A_REQUEST));
      sent.stored += stored;
      sent.repeated += repeated;
      visits = visits.slice(VISITS_A_REQUEST);
    }
  } finally {
    await ask("checkIn");
    if (visits.length) review();
  }
  enter("sent", text("historySent", sent.stored, sent.repeated, total - sent.stored - sent.repeated));
}

const drawTable = pagedTable({
  newest: () => show({ skipped: 0 }),
  older: () => show({ skipped: shown.skipped + VISITS_A_PAGE }),
});

onUse(element("read"), async () => {
  try {
    visits = await withHistory(chrome, read);
  } catch (error) {
    await offer();
    throw error;
  }
  await show({ skipped: 0, sites: FIRST_SITES });
});
onUse(element("send"), send);
onUse(element("discard"), offer);
onUse(element("dashboard"), () => ask("openDashboard"));
onUse(element("more-sites"), () => show({ sites: shown.sites * 5 }));
onUse(element("remove-found"), async () => {
  const going = new Set(found());
  input("search").value = "";
  remove((visit) => going.has(visit));
});
element("search").addEventListener("input", () => show({ skipped: 0 }));

holdOffGuard();
await openPage(text("historyHeading"), offer);
