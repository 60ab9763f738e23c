/** The background's parts, and the one rule between them: whatever changes state takes its turn. */

import { webUrl } from "../rules/capture.js";
import { Alarm } from "./alarm.js";
import { Collector, Failure } from "./collector.js";
import { Device } from "./device.js";
import { Notifications } from "./notifications.js";
import { Pairing } from "./pairing.js";
import { Permissions } from "./permissions.js";
import { Queue } from "./queue.js";
import { isTopLevel, Recorder } from "./recorder.js";
import { requestsOf } from "./requests.js";
import { Store } from "./store.js";
import { TabUpdates } from "./tab-updates.js";
import { Toolbar } from "./toolbar.js";
import { Uploader } from "./uploader.js";

export class App {
  /** @type {Promise<unknown>} */
  #turns = Promise.resolve();
  #loaded = false;

  /**
   * @param {typeof chrome} browser
   * @param {{origin: string, name: string, capacity?: number}} config
   */
  constructor(browser, { origin, name, capacity }) {
    this.browser = browser;
    this.isFirefox = browser.runtime.getURL("").startsWith("moz-extension:");
    this.name = name;
    this.store = new Store();
    this.collector = new Collector(origin);
    this.permissions = new Permissions(this);
    this.device = new Device(this.store, origin, this.permissions);
    this.queue = new Queue(this.store, capacity);
    this.toolbar = new Toolbar(this);
    this.notifications = new Notifications(this);
    this.recorder = new Recorder(this);
    this.uploader = new Uploader(this);
    this.pairing = new Pairing(this);
    this.alarm = new Alarm(this);
    this.tabUpdates = new TabUpdates(this);
  }

  /**
   * Run a task after all earlier ones, and never before the saved state is loaded.
   * @template T
   * @param {() => Promise<T>} task
   */
  inTurn(task) {
    const result = this.#turns.then(async () => {
      if (!this.#loaded) await this.#load();
      return task();
    });
    this.#turns = result.catch(() => null);
    return result;
  }

  /**
   * Take a turn that may start or stop recording.
   * @template T
   * @param {() => Promise<T>} task
   */
  change(task) {
    const time = Date.now();
    return this.inTurn(async () => {
      try {
        // Nothing may be sealed or removed while a change to it waits. A full disk must not stop a pause.
        await this.recorder.save().catch(console.error);
        return await task();
      } finally {
        this.tabUpdates.followPolicy();
        await this.recorder.reconcile(time);
      }
    });
  }

  /**
   * Replace everything that the extension holds, within a turn.
   * @param {{enrolment: Enrolment} | {erasure: Device["erasure"]}} records
   */
  async wipe(records) {
    await this.notifications.clear();
    await this.store.write(({ events, state }) => {
      events.clear();
      state.clear();
      for (const [name, record] of Object.entries(records)) state.put(record, name);
    });
    await this.#load();
  }

  /** Browsers wake a stopped worker only for listeners that were added before its first `await`. */
  listen() {
    const { webNavigation, tabs, windows, idle, alarms, runtime } = this.browser;
    const { recorder } = this;
    const { tracker } = recorder;

    webNavigation.onBeforeNavigate.addListener((details) => void recorder.started(details));
    webNavigation.onCommitted.addListener((details) => {
      void recorder.navigated(details, false);
      void this.#noticeCollector(details);
    });
    webNavigation.onHistoryStateUpdated.addListener((details) => void recorder.navigated(details, true));
    webNavigation.onReferenceFragmentUpdated.addListener((details) => void this.#noticeCollector(details));
    webNavigation.onDOMContentLoaded.addListener((details) => void recorder.parsed(details));
    webNavigation.onCompleted.addListener((details) => void recorder.completed(details));
    webNavigation.onErrorOccurred.addListener((details) => void recorder.failed(details));
    webNavigation.onCreatedNavigationTarget.addListener(({ tabId, sourceTabId }) => {
      if (sourceTabId >= 0) void recorder.observe(() => tracker.openedByLink(tabId, sourceTabId));
    });
    tabs.onCreated.addListener(({ id = -1, windowId, discarded, status }) => {
      const unloaded = discarded || status === "unloaded";
      if (id >= 0) void recorder.observe((time) => tracker.opened(time, id, windowId, unloaded));
    });
    tabs.onRemoved.addListener((id, { windowId }) => void recorder.closed(id, windowId));
    tabs.onReplaced.addListener(
      (id, former) => void recorder.observe((time) => tracker.replaced(time, id, former)),
    );
    this.tabUpdates.listen();
    this.permissions.listen();
    this.notifications.listen();
    tabs.onActivated.addListener(() => void recorder.look());
    windows.onFocusChanged.addListener((id) => void recorder.look(id < 0 ? "blur" : undefined));
    idle.onStateChanged.addListener(() => void recorder.look());
    alarms.onAlarm.addListener(() => void this.tick());
    runtime.onStartup.addListener(() => void this.uploader.sync({ urgent: true }));
    // Left to itself, an update waits for the worker to stop, which polling and alarms keep from happening.
    runtime.onUpdateAvailable.addListener(() => void this.change(async () => runtime.reload()));
    runtime.onInstalled.addListener(() => {
      void this.pairing.searchTabs();
      void this.uploader.sync({ urgent: true });
    });

    /** @type {Record<string, (argument: any) => Promise<unknown>>} */
    const requests = requestsOf(this);
    runtime.onMessage.addListener(({ name, argument, participant }, _sender, respond) => {
      const present = () => this.device.enrolment?.participant;
      this.inTurn(async () => null)
        .then(() => {
          // A page left open from an earlier enrolment must not donate to this one, or withdraw from it.
          if (participant && participant !== (present() ?? participant)) throw new Failure("stale_page");
          return requests[name](argument);
        })
        .then(
          (value) => respond({ value, participant: present() }),
          (error) => respond({ failure: error instanceof Failure ? error.code : String(error) }),
        );
      return true;
    });
  }

  /** Runs at each start of the worker, and at each alarm. */
  async tick() {
    await this.recorder.look();
    await this.uploader.sync();
    await this.inTurn(() => this.alarm.postpone());
  }

  async #load() {
    await Promise.all([this.device.load(), this.queue.load(), this.recorder.load(), this.permissions.load()]);
    this.tabUpdates.followPolicy();
    await this.alarm.load();
    // The same for everybody, so that opening it tells the collector nothing of who has left.
    await this.browser.runtime.setUninstallURL(`${this.collector.origin}/uninstalled`).catch(console.error);
    this.#loaded = true;
  }

  /**
   * On the collector's pages the participant may pair, or have just stopped, deleted or erased.
   * @param {{tabId: number, frameId: number, url: string, transitionQualifiers: string[]}} details
   */
  async #noticeCollector(details) {
    if (!isTopLevel(details) || webUrl(details.url)?.origin !== this.collector.origin) return;
    if (!details.transitionQualifiers.includes("forward_back"))
      await this.pairing.notice(details.tabId, details.url);
    await this.uploader.sync({ urgent: true });
  }
}
