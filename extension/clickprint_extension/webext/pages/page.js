/** What the extension's pages share: their words, and their line to the background. */

import { asPermissions } from "../rules/needs.js";

/** @typedef {ReturnType<typeof import("../background/requests.js").requestsOf>} Requests */

/**
 * @param {string} name in `_locales`
 * @param {(string | number)[]} values
 */
export function text(name, ...values) {
  const written = values.map((value) =>
    typeof value === "number" ? value.toLocaleString(language()) : value,
  );
  return chrome.i18n.getMessage(name, written);
}

/** The language of the messages in use, in the browser's regional form where that is the same language. */
export function language() {
  const [messages, browser] = [chrome.i18n.getMessage("language"), chrome.i18n.getUILanguage()];
  return browser.startsWith(messages) ? browser : messages;
}

/**
 * A time, with its date unless that is today.
 * @param {number} time
 * @param {"short" | "medium"} timeStyle
 */
export function when(time, timeStyle = "short") {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString(language(), { dateStyle: today ? undefined : "medium", timeStyle });
}

/** @param {Study} study */
export function studyName({ name, rehearsal }) {
  return rehearsal ? text("rehearsal", name) : name;
}

/** @param {string} id */
export function element(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id */
export function input(id) {
  return /** @type {HTMLInputElement} */ (element(id));
}

/**
 * Strings among the children become text, never markup.
 * @param {string} tag
 * @param {(string | Node)[]} children
 */
export function make(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** @type {string | undefined} Whose enrolment this page shows. */
let shownFor;

/**
 * A page starts afresh once the browser has joined another enrolment.
 * @template {keyof Requests} Name
 * @param {Name} name
 * @param {Parameters<Requests[Name]>[0]} [argument]
 * @returns {Promise<Awaited<ReturnType<Requests[Name]>>>}
 */
export async function ask(name, argument) {
  const answer = await chrome.runtime.sendMessage({ name, argument, participant: shownFor });
  if (answer.failure === "stale_page") location.reload();
  if (answer.failure) throw new Error(answer.failure);
  shownFor = answer.participant ?? shownFor;
  return answer.value;
}

/**
 * Ask the browser for what a study needs. It asks the person only if this is called straight from a click.
 * @param {string[]} names
 */
export async function requestPermissions(names) {
  if (names.length && !(await chrome.permissions.request(asPermissions(names))))
    throw new Error("permission_refused");
}

/**
 * What a study needs permission for, in words.
 * @param {string[]} names
 */
export function purposes(names) {
  return new Intl.ListFormat(language()).format(new Set(names.map((name) => text(`needs_${name}`))));
}

/**
 * Do something for the person, and say in plain words if it fails.
 * @param {() => Promise<unknown>} action
 */
export async function attempt(action) {
  element("failure").textContent = "";
  try {
    await action();
  } catch (error) {
    const code = error instanceof Error && /^\w+$/.test(error.message) ? error.message : "";
    element("failure").textContent = text(`failure_${code}`) || text("failure_other", String(error));
    element("failure").scrollIntoView({ block: "nearest" });
  }
}

/**
 * Run an action on a click or a submission, ignoring further ones until it is done.
 * @param {HTMLElement} target
 * @param {() => Promise<unknown>} action
 */
export function onUse(target, action) {
  target.addEventListener(target instanceof HTMLFormElement ? "submit" : "click", async (event) => {
    if (target instanceof HTMLFormElement) event.preventDefault();
    if (target.ariaBusy === "true") return;
    target.ariaBusy = "true";
    await attempt(action);
    target.ariaBusy = null;
  });
  return target;
}

/**
 * Fill in the page's words, draw it, and only then show it.
 * @param {string} title
 * @param {() => Promise<unknown>} draw
 */
export async function openPage(title, draw) {
  document.documentElement.lang = language();
  document.title = title;
  for (const node of document.querySelectorAll("[data-text]")) {
    node.textContent = text(node.getAttribute("data-text") ?? "");
  }
  await attempt(draw);
  document.querySelector("main")?.removeAttribute("hidden");
}

/**
 * Keep a page current. Drawing only on a change leaves the keyboard's focus and a screen reader undisturbed.
 * @template T
 * @param {() => Promise<T>} read
 * @param {(view: T) => void} draw
 */
export function live(read, draw) {
  let drawn = "";
  let asked = 0;
  async function refresh() {
    const turn = ++asked;
    const view = await read();
    if (turn < asked && drawn) return;
    if (drawn !== (drawn = JSON.stringify(view))) draw(view);
  }
  async function watch() {
    if (!document.hidden) await refresh().catch(console.error);
    setTimeout(watch, 1000);
  }
  setTimeout(watch, 1000);
  return refresh;
}
