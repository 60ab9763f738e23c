/**
 * Asks the browser what is happening, tells the tracker, and commits the result. Every observation first checks
 * that recording is allowed, and where it is not, the observation is never looked at.
 */

import { cleanTitle, hostOf, webUrl } from "../rules/capture.js";
import { isReaderView, isTyping, pageAddress, partsOf } from "../rules/pages.js";
import { hasPassed, MINUTE, SECOND } from "../rules/time.js";
import { initialState, Tracker } from "../rules/tracker.js";
import { transitionOf } from "../rules/transitions.js";
import { Attention } from "./attention.js";
import { markOf } from "./marks.js";

/** On a shared browser, somebody else may have sat down after this long. */
const LONG_ABSENCE = 15 * MINUTE;

/** How many of a tab's earlier loads are remembered while none arrives. */
const MOST_LOADS = 20;

/** A script can change an address many times a second. The disk and the browser are asked only this often. */
const REWRITE_EVERY = SECOND / 4;

/** @type {Page} */
const NO_PAGE = {
  isWeb: false,
  isPersonal: false,
  recorded: null,
  mark: "",
  pathMark: "",
  nameMark: "",
  terms: "",
};

/** @typedef {(time: number) => void | Promise<void>} Step */

export class Recorder {
  #app;
  #salt = "";
  #session = "";
  #attention;
  /** @type {Map<number, {url: string, watched: boolean}[]>} Loads under way, and whether the person saw each begin. */
  #loads = new Map();
  /** The search terms of the latest address, which are never written down. */
  #search = { tabId: -1, terms: "" };
  #checkedAt = -Infinity;
  #savedAt = -Infinity;
  #savingLater = false;
  tracker;

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.#app = app;
    this.tracker = new Tracker(initialState(), {
      add: (fact) => {
        const { grant, skew = 0 } = app.device.enrolment ?? {};
        const offset = 0 - Math.round(new Date(fact.time).getTimezoneOffset());
        return app.queue.add({ ...fact, offset, grant: grant?.id ?? 0, skew });
      },
      amend: (key, change) => app.queue.amend(key, change),
    });
    this.#attention = new Attention(app, this.tracker);
  }

  /** Session storage is memory only, and its being empty is the one sure sign of a new browser session. */
  async load() {
    const { browser, store } = this.#app;
    const { salt = crypto.randomUUID() } = await browser.storage.session.get("salt");
    await browser.storage.session.set({ salt });
    this.#salt = String(salt);
    this.#session = markOf(this.#salt, "session");
    this.tracker.state = { ...initialState(), ...(await store.get("tracker")) };
  }

  /**
   * Run a step in turn, if recording is on, and commit what it saw.
   * @param {Step} step
   * @param {boolean} [mayRepeat] the step is one that a page can cause many times a second
   */
  observe(step, mayRepeat) {
    const time = Date.now();
    const steady = performance.now();
    return this.#app.inTurn(async () => {
      this.#attention.noticeInterruption(time, steady);
      await this.reconcile(time, step, mayRepeat);
    });
  }

  /**
   * Start or stop as the device's mode demands. Call it within a turn.
   * @param {number} time
   * @param {Step} [step]
   * @param {boolean} [mayRepeat]
   */
  async reconcile(time, step, mayRepeat) {
    const { alarm, device, queue, toolbar } = this.#app;
    const { tracker } = this;
    const restarted = tracker.state.session !== this.#session;
    await this.#askIfInDoubt(time, restarted);
    const mode = device.mode(time);
    // The icon changes before anything is recorded.
    await toolbar.show(mode);

    if (mode === "recording") {
      this.#attention.adoptIdleThreshold();
      if (restarted || !tracker.state.recording) await this.#begin(time);
      await step?.(time);
      for (const id of tracker.awakened()) await this.#foundOpen(time, id);
      tracker.beat(time);
    } else if (tracker.state.recording) {
      const consented =
        ["paused", "asking", "permission"].includes(mode) || device.enrolment?.withdrawal === "stop";
      this.#loads.clear();
      tracker.end(consented && !restarted ? time : null);
    }
    tracker.state.session = this.#session;
    tracker.changed ||= restarted;
    this.#attention.keepWatch(time);
    await alarm.bringForward();
    const justSaved = performance.now() - this.#savedAt < REWRITE_EVERY;
    if (mayRepeat && justSaved && !queue.hasNewEvents) this.#saveLater();
    else await this.save();
  }

  /** Commit what has been observed. Call it within a turn. */
  async save() {
    const { device, queue, uploader } = this.#app;
    const { tracker } = this;
    if (!device.enrolment || !(tracker.changed || queue.hasChanges)) return;
    tracker.changed = false;
    this.#savedAt = performance.now();
    await queue.commit((state) => state.put(tracker.state, "tracker"));
    uploader.expectEvents();
  }

  /**
   * A person can follow a link and be elsewhere by the time that its page arrives.
   * @param {{tabId: number, frameId: number, url: string}} details
   */
  started(details) {
    if (!isTopLevel(details)) return;
    return this.observe(async (time) => {
      const { tabId, url } = details;
      // Firefox announces a load again when its answer comes.
      const loads = this.#loads.get(tabId) ?? [];
      const again = loads.some((load) => load.url === url && load.watched);
      const watched = again || (await this.#isAt(time, tabId));
      const others = loads.filter((load) => load.url !== url).slice(-MOST_LOADS);
      this.#loads.set(tabId, [...others, { url, watched }]);
    });
  }

  /**
   * @param {{tabId: number, frameId: number, url: string, transitionType: string, transitionQualifiers: string[]}} details
   * @param {boolean} sameDocument
   */
  navigated(details, sameDocument) {
    if (!isTopLevel(details)) return;
    return this.observe(async (time) => {
      const { tabId, url } = details;
      if (!sameDocument || hasPassed(REWRITE_EVERY, this.#checkedAt, time)) await this.#isAt(time, tabId);
      const page = this.#page(url);
      const watched = sameDocument ? undefined : this.#finishLoad(tabId, url);
      let transition = transitionOf(details, sameDocument);
      // Firefox calls a restored page a link, but unlike a link's, its load is never announced.
      const restored = this.#app.isFirefox && transition === "link" && watched === undefined;
      if (restored || (isReaderView(url) && transition === "link")) transition = "restore";
      const before = this.#search.tabId === tabId ? this.#search.terms : "";
      const typing = sameDocument && isTyping(before, page.terms);
      if (page.terms || before) this.#search = { tabId, terms: page.terms };
      this.tracker.navigated(time, tabId, { page, transition, sameDocument, typing, watched });
      if (sameDocument) await this.#readTitle(time, tabId);
    }, sameDocument);
  }

  /**
   * @param {number} id
   * @param {number} window
   */
  closed(id, window) {
    return this.observe((time) => {
      this.#loads.delete(id);
      this.tracker.closed(time, id, window);
    });
  }

  /**
   * Firefox shows its error pages, and most of its own, with no other sign than that they are parsed.
   * @param {{tabId: number, frameId: number, url: string}} details
   */
  parsed(details) {
    if (!isTopLevel(details)) return;
    const { tabId, url } = details;
    if (webUrl(url) || /^about:(blank|reader)/.test(url)) {
      return this.observe(() => this.tracker.progressed(tabId, "parsed"));
    }
    // An error page follows the commit of the address that failed, and takes that visit's place.
    const isWeb = /^about:\w*(error|blocked)/.test(url);
    const arrival = { page: { ...NO_PAGE, isWeb }, transition: "redirect" };
    return this.observe((time) => this.tracker.navigated(time, tabId, arrival));
  }

  /** @param {{tabId: number, frameId: number}} details */
  completed(details) {
    if (isTopLevel(details)) return this.observe(() => this.tracker.progressed(details.tabId, "complete"));
  }

  /**
   * Chromium shows its error page with no commit. Any other error only means that a load was given up.
   * @param {{tabId: number, frameId: number, url: string, error: string}} details
   */
  failed(details) {
    if (!isTopLevel(details)) return;
    const { tabId, url, error } = details;
    return this.observe((time) => {
      if (/^net::(?!ERR_ABORTED)/.test(error))
        this.tracker.navigated(time, tabId, { page: NO_PAGE, transition: "other" });
      else this.tracker.progressed(tabId, "abandoned", this.#page(url));
    });
  }

  /**
   * @param {number} id
   * @param {chrome.tabs.OnUpdatedInfo} change
   * @param {chrome.tabs.Tab} tab
   */
  updated(id, change, tab) {
    const sound = "audible" in change || "mutedInfo" in change;
    const title =
      this.#app.device.policy?.rules.titles !== false && ("title" in change || change.status === "complete");
    if (!sound && !title) return;
    return this.observe((time) => {
      if (sound) this.tracker.heard(time, id, isAudible(tab));
      if (title) this.#titled(time, id, tab);
    });
  }

  /** @param {import("./attention.js").Prompt} [prompt] */
  look(prompt) {
    return this.observe((time) => this.#attention.look(time, prompt));
  }

  /**
   * Turn visits into markers, and keep their pages from being recorded again. Call it within a turn.
   * @param {Parameters<import("./queue.js").Queue["blank"]>} selection
   */
  async remove(...selection) {
    const removed = await this.#app.queue.blank(...selection);
    const keys = new Set(removed.map(({ key }) => key));
    if (keys.size) this.tracker.withhold(await this.#tabsOn(removed), (key) => keys.has(key));
  }

  /**
   * Undo the latest events, as far back as they match and are not sealed. Call it within a turn.
   * @param {(event: QueuedEvent) => boolean} matches
   */
  async takeBack(matches) {
    const { queue } = this.#app;
    const discarded = await queue.discardLatest(matches);
    if (!discarded.length) return;
    this.tracker.withhold(await this.#tabsOn(discarded), (key) => key >= queue.next);
    this.tracker.end(null);
  }

  /**
   * The address of a tab's page, which needs no `tabs` permission.
   * @param {number} tabId
   */
  async addressIn(tabId) {
    const frame = await this.#app.browser.webNavigation.getFrame({ tabId, frameId: 0 }).catch(() => null);
    return frame && !frame.errorOccurred ? pageAddress(frame.url) : "";
  }

  #saveLater() {
    if (this.#savingLater) return;
    this.#savingLater = true;
    setTimeout(() => {
      this.#savingLater = false;
      void this.#app.inTurn(() => this.save());
    }, REWRITE_EVERY);
  }

  /**
   * The tabs that may hold a page of these visits. Ids do not outlast a restart, so it goes by the recorded host.
   * @param {QueuedEvent[]} events
   */
  async #tabsOn(events) {
    const hosts = new Set(events.flatMap(({ url }) => (url ? hostOf(url) : [])));
    const keys = new Set(events.flatMap(({ key, url }) => (url ? key : [])));
    if (!hosts.size) return [];
    const { tabs } = this.tracker.state;
    const suspects = (await this.#openTabs()).filter(
      ({ id, page }) =>
        !page.mark || keys.has(tabs[id]?.key ?? 0) || (page.recorded && hosts.has(hostOf(page.recorded))),
    );
    return suspects.map(({ id }) => id);
  }

  /**
   * Whether the person saw an arriving load begin, if it was announced. Loads announced after it are kept,
   * since Firefox hands a waking background all announcements before any arrival.
   * @param {number} tabId
   * @param {string} url after any redirect
   */
  #finishLoad(tabId, url) {
    const loads = this.#loads.get(tabId) ?? [];
    const named = loads.findIndex((load) => load.url === url);
    const place = named < 0 ? loads.length - 1 : named;
    this.#loads.set(tabId, loads.slice(place + 1));
    return loads[place]?.watched;
  }

  async #openTabs() {
    const open = (await this.#app.browser.tabs.query({})).map(async (tab) => {
      const id = tab.id ?? -1;
      const page = this.#page(await this.addressIn(id));
      return { id, page, audible: isAudible(tab), loading: tab.status === "loading" };
    });
    return Promise.all(open);
  }

  /** @param {number} time */
  async #begin(time) {
    const kind = this.tracker.state.recording ? "browser_start" : "recording_resumed";
    this.tracker.begin(time, kind, await this.#openTabs());
    await this.#attention.look(time);
  }

  /**
   * Whether the person is at a tab. They may have come back a moment ago, so a no is checked.
   * @param {number} time
   * @param {number} id
   */
  async #isAt(time, id) {
    if (!this.tracker.attentive) {
      this.#checkedAt = time;
      await this.#attention.look(time);
    }
    return this.tracker.attends(id);
  }

  /**
   * @param {number} time
   * @param {number} id
   */
  async #foundOpen(time, id) {
    const page = this.#page(await this.addressIn(id));
    this.tracker.foundOpen(time, id, page);
    await this.#readTitle(time, id);
  }

  /**
   * @param {number} time
   * @param {number} id
   */
  async #readTitle(time, id) {
    if (!this.#app.device.policy?.rules.titles) return;
    const tab = await this.#app.browser.tabs.get(id).catch(() => null);
    if (tab) this.#titled(time, id, tab);
  }

  /**
   * @param {number} time
   * @param {number} id
   * @param {chrome.tabs.Tab} tab
   */
  #titled(time, id, tab) {
    const title = this.#app.device.policy?.rules.titles && cleanTitle(tab.title);
    if (title && tab.url) this.tracker.titled(time, id, this.#page(tab.url), title);
  }

  /**
   * Repeats are recognised before the policy applies, so that two pages of one host stay two visits.
   * @param {string} shown the address in the tab
   * @returns {Page}
   */
  #page(shown) {
    const address = pageAddress(shown);
    if (!address) return NO_PAGE;
    const { device, collector } = this.#app;
    const recorded = device.capture?.reduce(address) ?? null;
    const { origin, whole, path, name, terms } = partsOf(address, recorded);
    const [mark, pathMark, nameMark] = [whole, path, name].map((text) => markOf(this.#salt, text));
    const isWeb = origin !== undefined;
    return {
      isWeb,
      isPersonal: isWeb && origin !== collector.origin,
      recorded,
      mark,
      pathMark,
      nameMark,
      terms,
    };
  }

  /**
   * On a shared browser, stop and ask "Is this you?" after a start, a locked screen or a long absence.
   * @param {number} time
   * @param {boolean} restarted
   */
  async #askIfInDoubt(time, restarted) {
    const { device, browser } = this.#app;
    if (!device.enrolment?.shared) return;
    const { recording, presence, lastAttention } = this.tracker.state;
    const mode = device.mode(time);
    // Firefox never reports a locked screen, so there any idleness may be one.
    const locked = presence === "locked" || (presence === "idle" && this.#app.isFirefox);
    const absent = (recording && locked) || hasPassed(LONG_ABSENCE, lastAttention, time);
    // A start during a pause casts the same doubt, for when the pause runs out.
    if (restarted) this.tracker.state.lastAttention = 0;
    if (mode === "recording" ? restarted || absent : mode === "asking" && restarted) {
      await device.update({ pause: { until: null, asking: true } });
      await browser.tabs.create({ url: browser.runtime.getURL("pages/popup.html?tab") }).catch(() => null);
    }
  }
}

/** @param {{tabId: number, frameId: number}} details */
export function isTopLevel({ tabId, frameId }) {
  return frameId === 0 && tabId >= 0;
}

/** @param {chrome.tabs.Tab} tab */
function isAudible(tab) {
  return Boolean(tab.audible && !tab.mutedInfo?.muted);
}
