/** The optional permission `history`, which the extension holds only while a page is reading. */

const LOCK = "history";
/** @type {chrome.permissions.Permissions} */
const HISTORY = { permissions: ["history"] };

/**
 * Ask for the permission, read, and give it back. Browsers ask only if this is called straight from a click.
 * @template T
 * @param {typeof chrome} browser
 * @param {() => Promise<T>} read
 * @returns {Promise<T>}
 */
export async function withHistory(browser, read) {
  try {
    if (!(await browser.permissions.request(HISTORY))) throw new Error("history_refused");
    return await read();
  } finally {
    await browser.permissions.remove(HISTORY);
  }
}

/** In a page that will read: keep `guardHistory` waiting until the page is gone. */
export function holdOffGuard() {
  void navigator.locks.request(LOCK, { mode: "shared" }, () => new Promise(() => null));
}

/**
 * In the background: give the permission back even if the page, or the browser, was closed while it read.
 * @param {typeof chrome} browser
 */
export function guardHistory(browser) {
  const giveBack = () => void navigator.locks.request(LOCK, () => browser.permissions.remove(HISTORY));
  browser.permissions.onAdded.addListener(giveBack);
  giveBack();
}
