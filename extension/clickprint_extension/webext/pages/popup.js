/** The toolbar's popup. With `?tab` it is a page of its own, to confirm a step or ask "Is this you?". */

import { NOTIFICATIONS } from "../background/notifications.js";
import config from "../config.js";
import { iconOf } from "../rules/mode.js";
import { readable } from "./names.js";
import {
  ask,
  element,
  live,
  make,
  onUse,
  openPage,
  purposes,
  requestPermissions,
  studyName,
  text,
  when,
} from "./page.js";

const TOP_SITES = 5;

/** @type {string[]} */
let lacking = [];

async function read() {
  const [overview, today, current] = await Promise.all([ask("overview"), ask("today"), ask("currentSite")]);
  const { isOnToolbar } = await chrome.action.getUserSettings();
  const notifies = await chrome.permissions.contains(NOTIFICATIONS);
  return { ...overview, today, current, isOnToolbar, notifies };
}

/** @typedef {Awaited<ReturnType<typeof read>>} View */

/** @param {View} view */
function draw(view) {
  const { mode, study, receipt, waiting } = view;
  document.body.dataset.mode = mode;
  for (const node of document.querySelectorAll("[data-modes]")) {
    node.toggleAttribute("hidden", !node.getAttribute("data-modes")?.split(" ").includes(mode));
  }
  element("icon").setAttribute("src", `../icons/${iconOf(mode)}-32.png`);
  element("mode").textContent = text(`mode_${mode}`);
  element("study").textContent = studyName(study);
  ({ lacking } = view);
  element("explanation").textContent = explanation(view);
  element("notices").replaceChildren(...(mode === "asking" ? [] : view.notices.map(noticeButton)));
  element("pin").hidden = view.isOnToolbar || (mode !== "recording" && mode !== "paused");
  element("notify").hidden = view.notifies || !view.mayNotify || !["recording", "paused"].includes(mode);
  element("stop-notifying").hidden = !view.notifies;
  element("receipt").hidden = !receipt;
  element("receipt").setAttribute("href", receipt ?? "");
  element("uninstall").hidden = waiting > 0 || !["completed", "stopped", "erased"].includes(mode);
  drawHistory(view);
  drawCurrentSite(view);
  drawToday(view);
  drawUploads(view);
}

/** @param {View} view */
function explanation({ mode, pausedUntil, participant = "" }) {
  if (mode === "paused" && pausedUntil) return text("pausedUntil", when(pausedUntil));
  return text(`about_${mode}`, mode === "permission" ? purposes(lacking) : participant);
}

/** @param {Notice} notice */
function noticeButton({ id, kind, title }) {
  const words = text(`notice_${kind}`) || text("notice_other");
  const button = make("button", title ? `${words}: ${title}` : words);
  button.className = "primary";
  return onUse(button, () => ask("openNotice", id));
}

/** @param {View} view */
function drawHistory({ history }) {
  element("history").hidden = !history;
  element("history").className = history?.stored ? "" : "button primary";
  element("history").textContent = history?.stored
    ? text("historyLink", history.stored)
    : text("historyHeading");
}

/** @param {View} view */
function drawCurrentSite({ mode, current }) {
  const relevant = current && (mode === "recording" || mode === "paused");
  element("exclude").hidden = !(relevant && current.recorded);
  element("exclude").dataset.site = current?.site;
  element("exclude").textContent = text("excludeSite", readable(current?.site ?? ""));
  const withheld = mode === "recording" && current?.withheld ? text("pageWithheld") : "";
  element("not-recorded").textContent = relevant && !current.recorded ? text("notRecorded") : withheld;
}

/** @param {View} view */
function drawToday({ today }) {
  const total = today.reduce((sum, [, visits]) => sum + visits, 0);
  element("today-total").textContent = total ? text("todayTotal", total, today.length) : text("todayNothing");
  const bars = today.slice(0, TOP_SITES).map(([host, visits]) => {
    const bar = make("li", make("span", readable(host)), make("span", String(visits)));
    bar.style.setProperty("--share", `${(100 * visits) / today[0][1]}%`);
    return bar;
  });
  element("today").replaceChildren(...bars);
}

/** @param {View} view */
function drawUploads({ mode, lastUpload, waiting, failingSince, dropped }) {
  element("last-upload").textContent = lastUpload ? when(lastUpload) : text("noUploadYet");
  element("waiting").textContent = text("waitingLink", waiting);
  const outage = failingSince && mode !== "lost" ? text("outage", when(failingSince)) : "";
  element("trouble").textContent = `${outage} ${dropped ? text("dropped", dropped) : ""}`.trim();
}

const refresh = live(read, draw);

/**
 * The button that was pressed disappears, so focus moves to the new state.
 * @param {string} id
 * @param {() => Promise<unknown>} action
 */
function onChange(id, action) {
  onUse(element(id), async () => {
    await action();
    await refresh();
    element("mode").focus();
  });
}

onChange("pause-15", () => ask("pause", 15));
onChange("pause-60", () => ask("pause", 60));
onChange("pause", () => ask("pause", null));
onChange("resume", () => ask("resume"));
onChange("its-me", () => ask("resume"));
onChange("allow", () => requestPermissions(lacking).then(() => ask("permitted")));
onChange("exclude", () => ask("exclude", element("exclude").dataset.site));
onChange("notify", () => chrome.permissions.request(NOTIFICATIONS));
onChange("stop-notifying", () => chrome.permissions.remove(NOTIFICATIONS));
onUse(element("not-me"), async () => {
  const tab = await chrome.tabs.getCurrent();
  if (tab?.id === undefined) window.close();
  else await chrome.tabs.remove(tab.id);
});
onUse(element("dashboard"), () => ask("openDashboard"));
onUse(element("uninstall"), () =>
  chrome.management.uninstallSelf({ showConfirmDialog: true }).catch(() => null),
);
element("connect").setAttribute("href", `${config.origin}/welcome`);
document.body.classList.toggle("tab", location.search === "?tab");

await openPage(config.name, refresh);
await ask("checkIn");
await refresh();
