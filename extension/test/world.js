/** The whole background under Node, with a scripted browser, clock and collector around it. */

import "fake-indexeddb/auto";
import { readFileSync } from "node:fs";
import { afterEach } from "node:test";
import { setImmediate } from "node:timers/promises";
import { gunzipSync } from "node:zlib";

import { App } from "../clickprint_extension/webext/background/app.js";
import { requestsOf } from "../clickprint_extension/webext/background/requests.js";
import { needsOf } from "../clickprint_extension/webext/rules/needs.js";

export const ORIGIN = "https://study.example.org";
export const VECTORS = JSON.parse(
  readFileSync(new URL("../../tests/consent/capture_vectors.json", import.meta.url)),
);
export const POLICY = {
  ...{ url_detail: "path", site_rules: [], only_sites: [], sensitive_kinds: [], titles: false },
  ...{ idle_seconds: 300, review_minutes: 15, ...VECTORS.common },
};

/** Keeps to docs/protocol.md. Set `interfere` to answer in its place, or to throw as a broken network does. */
class ScriptedCollector {
  requests = [];
  events = [];
  missing = 0;
  clockError = 0;
  interfere = null;
  state = {
    ...{ participant: "ANN", status: "active", next: 1, deletions: [], notices: [] },
    ...{
      study: { name: "Study", contact: "", rehearsal: false },
      grant: { id: 1, policy: "p1", until: null },
    },
  };

  constructor(policy) {
    this.policies = { p1: { ...POLICY, ...policy } };
  }

  get urls() {
    return this.events.flatMap(({ url }) => url ?? []);
  }

  answer(fields, status = 200, headers = {}) {
    return Response.json({ now: Date.now() - this.clockError, ...fields }, { status, headers });
  }

  async fetch(address, { headers, body: sent }) {
    const gzip = headers.get("Content-Encoding") === "gzip";
    const body = sent && JSON.parse(gzip ? gunzipSync(sent) : sent);
    const request = { path: address.replace(`${ORIGIN}/api/v1`, ""), body, gzip, time: Date.now() };
    this.requests.push(request);
    return (await this.interfere?.(request)) || this.handle(request);
  }

  handle({ path, body }) {
    if (path.startsWith("/policies/")) return this.answer({ policy: this.policies[path.split("/")[2]] });
    if (path === "/pairings") return this.answer({ ...this.state, policy: this.state.grant.policy });
    if (path === "/devices") return this.answer({ ...this.state, token: body.code }, 201);
    if (path === "/batches") return this.store(body);
    if (path !== "/withdrawals") return this.answer(this.state);
    Object.assign(this.state, { status: "stopped", grant: null });
    return this.answer({ status: "stopped", receipt: `${ORIGIN}/receipt` });
  }

  store({ first, gap, skew, grant, events }) {
    const { next, status } = this.state;
    if (first - gap > next) return this.answer({ error: "out_of_order", next }, 409);
    const rows = events.time.map((_, row) => ({
      ...Object.fromEntries(Object.entries(events).map(([name, column]) => [name, column[row]])),
      ...{ number: first + row, skew, grant },
    }));
    this.events.push(...rows.filter(({ number }) => number >= next));
    this.missing += Math.max(first - next, 0);
    this.state.next = Math.max(next, first + rows.length);
    return this.answer({ next: this.state.next, refused: 0, status });
  }
}

function frameOf(tabId, url) {
  return { tabId, frameId: 0, url, transitionType: "link", transitionQualifiers: [] };
}

/** @type {World | undefined} The globals are one world's at a time. */
let current;
afterEach(() => current?.finish());

export class World {
  now = Date.UTC(2026, 2, 2, 12);
  steady = 0;
  timers = new Set();
  session = {};
  pages = new Map([[1, "about:blank"]]);
  front = 1;
  focused = true;
  presence = "active";
  opened = [];
  /** Optional permissions, and Firefox's kinds of data. */
  granted = new Set();
  notifications = new Map();
  /** The tabs whose page the browser has put aside. */
  unloaded = new Set();
  lastTab = 100;
  alarm = undefined;
  wakeUps = 0;
  idleSince = Infinity;
  /** By token, the collectors of the studies before the present one. */
  earlier = new Map();

  constructor({ capacity, firefox = false, ...policy } = {}) {
    current = this;
    this.firefox = firefox;
    this.capacity = capacity;
    this.collector = new ScriptedCollector(policy);
    globalThis.indexedDB = new IDBFactory();
    globalThis.fetch = (address, request) => {
      const token = request.headers.get("Authorization")?.replace("Bearer ", "");
      return (this.earlier.get(token) ?? this.collector).fetch(address, request);
    };
    Date.now = () => this.now;
    performance.now = () => this.steady;
    globalThis.setTimeout = (run, wait) => {
      const timer = { run, due: this.steady + wait };
      this.timers.add(timer);
      return timer;
    };
    globalThis.clearTimeout = (timer) => this.timers.delete(timer);
  }

  static async paired({ shared = false, ...options } = {}) {
    const world = new World(options);
    await world.startWorker();
    await world.pair({ shared });
    return world;
  }

  async pair({ shared = false, code = "first", discard = false } = {}) {
    const { participant, grant } = this.collector.state;
    await this.visit(`${ORIGIN}/pair/${participant}#code=${code}`, 0);
    await this.grant(...needsOf(this.collector.policies[grant.policy], this.firefox));
    await this.ask("pair", { participant, shared, recoveryCode: "", discard });
  }

  /** The person consents to another study. Returns the collector of the one before. */
  enrolAgain(policy) {
    const before = this.collector;
    this.earlier.set("first", before);
    this.collector = new ScriptedCollector({});
    this.collector.policies.q1 = { ...POLICY, ...policy };
    Object.assign(this.collector.state, { participant: "BEN", grant: { id: 7, policy: "q1", until: null } });
    return before;
  }

  async grant(...names) {
    for (const name of names) this.granted.add(name);
    if (names.length) await this.fire("permissions.onAdded");
  }

  async revoke(...names) {
    for (const name of names) this.granted.delete(name);
    await this.fire("permissions.onRemoved");
  }

  /** As after the browser stopped the worker: only storage is left. */
  async startWorker() {
    await this.finish();
    this.listeners = {};
    this.app = new App(this.browser(), { origin: ORIGIN, name: "Study", capacity: this.capacity });
    this.app.listen();
    await this.app.tick();
  }

  /** Let the worker finish what it is doing, and start nothing more. */
  async finish() {
    await this.app?.uploader.sync();
    this.timers.clear();
  }

  async startBrowser() {
    this.session = {};
    await this.startWorker();
  }

  async ask(name, argument) {
    const answer = await requestsOf(this.app)[name](argument);
    await this.app.uploader.sync();
    return answer;
  }

  async fire(event, ...details) {
    this.emit(event, ...details);
    await this.settle();
  }

  emit(event, ...details) {
    for (const run of [...this.listeners[event]]) run(...details);
  }

  async settle() {
    await setImmediate();
    await this.app.inTurn(async () => null);
  }

  /** Load a page in the front tab, and stay on it. */
  async visit(url, stay = 3000, details = {}) {
    const frame = {
      tabId: this.front,
      frameId: 0,
      url,
      transitionType: "link",
      transitionQualifiers: [],
      ...details,
    };
    await this.fire("webNavigation.onBeforeNavigate", frame);
    this.pages.set(frame.tabId, url);
    this.unloaded.delete(frame.tabId);
    await this.fire("webNavigation.onCommitted", frame);
    await this.pass(stay);
  }

  /** A script changes a tab's address. */
  async rewrite(url, stay = 0, tabId = this.front) {
    this.pages.set(tabId, url);
    await this.fire("webNavigation.onHistoryStateUpdated", frameOf(tabId, url));
    await this.pass(stay);
  }

  /** A page loads itself again. */
  refresh(tabId) {
    const how = this.firefox ? { transitionType: "reload" } : { transitionQualifiers: ["client_redirect"] };
    return this.visit(this.pages.get(tabId), 0, { tabId, ...how });
  }

  async show(tabId) {
    this.front = tabId;
    await this.fire("tabs.onActivated");
    if (this.unloaded.has(tabId)) await this.restore(tabId);
  }

  /** The browser loads a page that it had put aside. */
  async restore(tabId) {
    const url = this.pages.get(tabId);
    if (!this.firefox) return this.visit(url, 0, { tabId, transitionType: "reload" });
    this.unloaded.delete(tabId);
    await this.fire("webNavigation.onCommitted", frameOf(tabId, url));
    await this.visit(url, 0, { tabId, transitionQualifiers: ["forward_back"] });
  }

  /** Returns the tab's id, which Chromium changes. */
  async discard(tabId) {
    const id = this.firefox ? tabId : this.#moved(tabId);
    this.unloaded.add(id);
    if (!this.firefox) await this.fire("tabs.onReplaced", id, tabId);
    return id;
  }

  async closeAndReopen(tabId) {
    const id = this.#moved(tabId);
    await this.fire("tabs.onRemoved", tabId, { windowId: 1 });
    await this.fire("tabs.onCreated", { id, windowId: 1 });
    this.unloaded.add(id);
    await this.show(id);
  }

  /** Quit and start again with the same tabs, under new ids. Only Chromium loads those that are not shown. */
  async restartWithTabs() {
    const tabs = [...this.pages.keys()];
    if (!this.firefox) for (const id of tabs) await this.fire("tabs.onRemoved", id, { windowId: 1 });
    this.unloaded = new Set(tabs.map((id) => this.#moved(id)));
    await this.startBrowser();
    for (const id of [...this.unloaded]) if (!this.firefox || id === this.front) await this.restore(id);
  }

  #moved(tabId) {
    const id = ++this.lastTab;
    this.pages.set(id, this.pages.get(tabId));
    this.pages.delete(tabId);
    this.unloaded.delete(tabId);
    if (this.front === tabId) this.front = id;
    return id;
  }

  /** Time passes with the computer awake. */
  async pass(duration) {
    for (let left = duration; left > 0; left -= 500) {
      this.now += 500;
      this.steady += 500;
      for (const timer of [...this.timers].filter(({ due }) => due <= this.steady)) {
        this.timers.delete(timer);
        this.wakeUps++;
        timer.run();
      }
      if (this.alarm?.due <= this.steady) {
        this.alarm.due = this.steady + 30_000;
        this.wakeUps++;
        await this.app.tick();
      } else await this.settle();
    }
  }

  /** The computer sleeps, and its alarm fires as it wakes. */
  async sleep(duration) {
    this.now += duration;
    await this.app.tick();
  }

  async sendAll() {
    await this.pass(2000);
    await this.ask("sendNow", Infinity);
    return this.collector.events;
  }

  async stored() {
    const records = ["enrolment", "policy", "tracker", "ledger", "erasure"].map((name) =>
      this.app.store.get(name),
    );
    return JSON.stringify([await this.app.store.events(0), await Promise.all(records), this.session]);
  }

  browser() {
    const api = (name, methods) =>
      new Proxy(methods, {
        get: (_, member) =>
          methods[member] ??
          (member.startsWith("on")
            ? {
                addListener: (run) => (this.listeners[`${name}.${member}`] ??= new Set()).add(run),
                removeListener: (run) => this.listeners[`${name}.${member}`].delete(run),
              }
            : async () => {}),
      });
    const tabs = () =>
      [...this.pages.keys()].map((id) => ({
        id,
        windowId: 1,
        splitViewId: this.split?.includes(id) ? 1 : -1,
      }));
    const apis = {
      alarms: {
        get: async () => this.alarm && { scheduledTime: this.now + this.alarm.due - this.steady },
        create: async (_, { delayInMinutes }) =>
          (this.alarm = { due: this.steady + delayInMinutes * 60_000 }),
      },
      action: {
        setIcon: async ({ path }) => (this.icon = path[16]),
        setBadgeText: async ({ text }) => (this.badge = text),
      },
      i18n: { getMessage: (name) => name, getUILanguage: () => "en" },
      idle: {
        queryState: async (seconds) => (this.now - this.idleSince >= seconds * 1000 ? "idle" : this.presence),
      },
      notifications: {
        create: async (id, options) => this.notifications.set(id, options),
        clear: async (id) => this.notifications.delete(id),
      },
      permissions: {
        getAll: async () => ({ permissions: [...this.granted] }),
        contains: async ({ permissions }) => permissions.every((name) => this.granted.has(name)),
        remove: ({ permissions, data_collection: kinds = [] }) => void this.revoke(...permissions, ...kinds),
      },
      runtime: {
        getURL: (path) => (this.firefox ? `moz-extension://1/${path}` : path),
        getManifest: () => ({ version: "1.2" }),
        setUninstallURL: async (url) => (this.uninstallUrl = url),
      },
      storage: {
        session: {
          get: async () => this.session,
          set: async (fields) => Object.assign(this.session, fields),
          remove: async (name) => delete this.session[name],
        },
      },
      tabs: {
        query: async ({ active }) => tabs().filter(({ id }) => !active || id === this.front),
        create: async ({ url }) => this.opened.push(url),
        update: async (id, { url }) => this.pages.set(id, url),
      },
      webNavigation: {
        getFrame: async ({ tabId }) => (this.unloaded.has(tabId) ? null : { url: this.pages.get(tabId) }),
      },
      windows: { getLastFocused: async () => ({ id: 1, focused: this.focused }) },
    };
    return Object.fromEntries(Object.entries(apis).map(([name, methods]) => [name, api(name, methods)]));
  }
}
