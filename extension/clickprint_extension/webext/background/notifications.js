/**
 * A browser notification for each new survey or message, if the participant has turned them on.
 *
 * It shows no title, because a title could tell an onlooker which site was just visited. The browser has no
 * `notifications` API until its optional permission is granted.
 */

const NOTIFIED_KINDS = ["survey", "message"];
/** @type {chrome.permissions.Permissions} */
export const NOTIFICATIONS = { permissions: ["notifications"] };

export class Notifications {
  #app;

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.#app = app;
  }

  listen() {
    const { browser } = this.#app;
    const open = (/** @type {string} */ id) => void this.#app.change(() => this.#app.toolbar.openNotice(id));
    const attach = () => browser.notifications?.onClicked.addListener(open);
    attach();
    browser.permissions.onAdded.addListener(attach);
  }

  /** Take down all of an enrolment's. */
  async clear() {
    const { browser, device } = this.#app;
    const { notified = [] } = device.enrolment ?? {};
    await Promise.all(notified.map((id) => browser.notifications?.clear(id))).catch(console.error);
  }

  /** Show what is new, and take down what was opened or has closed. Call this within a turn. */
  async update() {
    const { browser, device } = this.#app;
    if (!device.enrolment) return;
    const { notices, seenNotices, notified = [], shared, study } = device.enrolment;
    const waiting = notices.filter(
      ({ id, kind }) => NOTIFIED_KINDS.includes(kind) && !seenNotices.includes(id),
    );
    const ids = waiting.map(({ id }) => id);
    if (ids.join() === notified.join()) return;
    await device.update({ notified: ids });
    // In a shared browser, somebody else may be at the screen.
    if (shared || !(await browser.permissions.contains(NOTIFICATIONS))) return;
    const shown = {
      type: /** @type {const} */ ("basic"),
      iconUrl: "/icons/recording-128.png",
      title: study.name,
    };
    await Promise.all([
      ...notified.filter((id) => !ids.includes(id)).map((id) => browser.notifications?.clear(id)),
      ...waiting
        .filter(({ id }) => !notified.includes(id))
        .map(({ id, kind }) =>
          browser.notifications?.create(id, { ...shown, message: browser.i18n.getMessage(`notice_${kind}`) }),
        ),
    ]).catch(console.error);
  }
}
