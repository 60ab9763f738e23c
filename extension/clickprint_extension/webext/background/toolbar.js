/** The toolbar icon, which always says whether the browser is being recorded, and the study's notices. */

import { webUrl } from "../rules/capture.js";
import { iconOf } from "../rules/mode.js";
import { DAY } from "../rules/time.js";

const LONG_OUTAGE = 3 * DAY;

export class Toolbar {
  #app;
  #shown = "";

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.#app = app;
  }

  /**
   * Call this within a turn.
   * @param {string} id
   */
  async openNotice(id) {
    const { browser, device } = this.#app;
    const { notices = [], seenNotices = [] } = device.enrolment ?? {};
    const url = webUrl(notices.find((notice) => notice.id === id)?.url ?? "");
    if (url) await browser.tabs.create({ url: url.href });
    await device.update({ seenNotices: [...new Set([...seenNotices, id])] });
    await this.#app.notifications.update();
  }

  /** A debriefing is owed to the participant, so it opens once by itself. Call this within a turn. */
  async debrief() {
    const { notices = [], seenNotices = [] } = this.#app.device.enrolment ?? {};
    const owed = notices.find(({ id, kind }) => kind === "debriefing" && !seenNotices.includes(id));
    // With no window open, it waits for the next check-in.
    if (owed) await this.openNotice(owed.id).catch(() => null);
  }

  /** @param {Mode} mode */
  async show(mode) {
    const { action, i18n } = this.#app.browser;
    const { notices = [], seenNotices = [], retry, study } = this.#app.device.enrolment ?? {};
    const news = notices.some(({ id }) => !seenNotices.includes(id));
    // The badge asks for a look without hiding that recording goes on.
    const text = news || (retry && retry.at - retry.since > LONG_OUTAGE) ? "!" : "";
    const name = study?.name ?? this.#app.name;
    if (this.#shown === mode + text + name) return;
    const icon = iconOf(mode);
    await Promise.all([
      action.setIcon({ path: { 16: `/icons/${icon}-16.png`, 32: `/icons/${icon}-32.png` } }),
      action.setTitle({ title: `${name}: ${i18n.getMessage(`mode_${mode}`)}` }),
      action.setBadgeText({ text }),
      action.setBadgeBackgroundColor({ color: "#c2410c" }),
    ]).catch(console.error);
    this.#shown = mode + text + name;
  }
}
