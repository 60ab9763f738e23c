/** Tabs report several updates for each page. Firefox can leave out those that do not matter; Chromium cannot. */

export class TabUpdates {
  #app;
  #hearsTitles = false;

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.#app = app;
  }

  /** @type {Parameters<typeof chrome.tabs.onUpdated.addListener>[0]} */
  #onUpdate = (id, change, tab) => void this.#app.recorder.updated(id, change, tab);
  /** @type {Parameters<typeof chrome.tabs.onUpdated.addListener>[0]} */
  #onTitle = (...update) => this.#onUpdate(...update);

  /** The policy is not loaded yet, and a title that arrives meanwhile may be wanted. */
  listen() {
    if (!this.#app.isFirefox) return this.#app.browser.tabs.onUpdated.addListener(this.#onUpdate);
    this.#add(this.#onUpdate, ["audible", "mutedInfo"]);
    this.#hearTitles(true);
  }

  followPolicy() {
    if (this.#app.isFirefox) this.#hearTitles(Boolean(this.#app.device.policy?.rules.titles));
  }

  /** @param {boolean} wanted */
  #hearTitles(wanted) {
    if (wanted === this.#hearsTitles) return;
    this.#hearsTitles = wanted;
    if (wanted) this.#add(this.#onTitle, ["title", "status"]);
    else this.#app.browser.tabs.onUpdated.removeListener(this.#onTitle);
  }

  /**
   * @param {Parameters<typeof chrome.tabs.onUpdated.addListener>[0]} listener
   * @param {string[]} properties
   */
  #add(listener, properties) {
    // @ts-expect-error The types are Chromium's.
    this.#app.browser.tabs.onUpdated.addListener(listener, { properties });
  }
}
