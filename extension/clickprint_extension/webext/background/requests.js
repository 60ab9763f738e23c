/** Everything that the extension's own pages can ask for. Each entry is one thing that a participant does or sees. */

import { hostName, hostOf, siteFromText, webUrl } from "../rules/capture.js";
import { MINUTE } from "../rules/time.js";
import { Failure } from "./collector.js";
import { Donation } from "./donation.js";

const REVIEW_PAGE = 100;

/** @param {import("./app.js").App} app */
export function requestsOf(app) {
  const { browser, collector, device, queue, recorder, uploader, pairing, permissions } = app;
  const donation = new Donation(app);

  /**
   * Change something that the collector should hear of, without waiting for it to.
   * @param {() => Promise<void>} change
   */
  async function announce(change) {
    await app.change(change);
    void uploader.sync({ urgent: true });
  }

  return {
    previewPairing: () => pairing.preview(),

    /** @param {Parameters<typeof pairing.start>[0]} choice */
    pair: (choice) => pairing.start(choice),

    overview: () =>
      app.change(async () => {
        const { enrolment } = device;
        return {
          mode: device.mode(Date.now()),
          study: enrolment?.study ?? { name: app.name, contact: "", rehearsal: false },
          participant: enrolment?.participant,
          pausedUntil: enrolment?.pause?.until,
          lastUpload: enrolment?.lastUpload,
          failingSince: enrolment?.retry?.since,
          notices: enrolment?.notices ?? [],
          mayNotify: Boolean(enrolment?.prompts && !enrolment.shared),
          history: donation.offer,
          excluded: device.excluded,
          lacking: permissions.lacking(device.policy?.rules),
          reviewMinutes: device.policy?.rules.review_minutes ?? 0,
          receipt: device.erasure?.receipt,
          waiting: await queue.waiting(),
          dropped: queue.ledger.dropped,
        };
      }),

    /** A page has just been given what was lacking. */
    permitted: () => announce(() => permissions.load()),

    checkIn: () => uploader.sync({ urgent: true }),

    /** Visits by host since local midnight, most first. */
    today: async () => {
      const midnight = new Date(Date.now()).setHours(0, 0, 0, 0);
      /** @type {Map<string, number>} */
      const visits = new Map();
      for await (const { time, url, automatic } of queue.newestFirst("kept")) {
        if (time < midnight) break;
        if (url && !automatic) visits.set(hostOf(url), (visits.get(hostOf(url)) ?? 0) + 1);
      }
      return [...visits].sort((a, b) => b[1] - a[1]);
    },

    /** The site of the tab in front, if it is one that would be recorded. */
    currentSite: async () => {
      const [tab] = await browser.tabs.query({ active: true, lastFocusedWindow: true });
      const url = webUrl(tab?.id === undefined ? "" : await recorder.addressIn(tab.id));
      if (!url || !device.capture) return null;
      return {
        site: device.capture.domain(hostName(url)),
        recorded: device.capture.reduce(url.href) !== null,
        withheld: Boolean(recorder.tracker.state.tabs[tab.id ?? -1]?.withheld),
      };
    },

    /** @param {number | null} minutes null for until resumed */
    pause: (minutes) => {
      const until = minutes === null ? null : Date.now() + minutes * MINUTE;
      return announce(() => device.update({ pause: { until, asking: false } }));
    },

    resume: () =>
      announce(async () => {
        recorder.tracker.state.lastAttention = Date.now();
        await device.update({ pause: null });
      }),

    /** @param {string} text */
    exclude: (text) =>
      app.change(async () => {
        const site = siteFromText(text);
        if (!site) throw new Failure("bad_site");
        await device.update({ excluded: [...new Set([...device.excluded, site])].sort() });
        const { capture, enrolment } = device;
        await recorder.remove(
          ({ url, grant }) => capture?.couldBe(site, url, grant === enrolment?.grant?.id) ?? true,
        );
      }),

    /** @param {string} site */
    include: (site) =>
      app.change(() => device.update({ excluded: device.excluded.filter((other) => other !== site) })),

    /**
     * A page of what is waiting, newest first.
     * @param {{before?: number, everything: boolean}} view
     */
    waiting: ({ before, everything }) =>
      app.inTurn(async () => {
        const events = [];
        for await (const event of queue.newestFirst("sent", before)) {
          if (everything || event.url) events.push({ ...event, sealed: event.key < queue.ledger.sealed });
          if (events.length > REVIEW_PAGE) break;
        }
        return { events: events.slice(0, REVIEW_PAGE), more: events.length > REVIEW_PAGE, next: queue.next };
      }),

    /** @param {number} key */
    remove: (key) =>
      app.change(async () => {
        if (key < queue.ledger.sealed) throw new Failure("already_sent");
        const [removed] = await app.store.events(key, 1);
        await recorder.remove((event) => event.key === key || isRepeat(event, removed), key);
      }),

    removeAll: () => app.change(() => recorder.takeBack(() => true)),

    /** @param {number} before so that nothing goes which the page did not show */
    sendNow: async (before) => {
      await app.change(() => queue.release(before));
      await uploader.sync({ urgent: true });
      if (device.enrolment?.retry) throw new Failure("unreachable");
    },

    historyTerms: () => donation.terms(),

    /** @param {EarlierVisit[]} visits */
    donate: (visits) => donation.send(visits),

    openDashboard: async () => {
      const body = { page: "dashboard" };
      const { url } = await collector.call("/sign-in-links", { token: device.enrolment?.token, body });
      await browser.tabs.create({ url });
    },

    /** @param {string} id */
    openNotice: (id) => app.change(() => app.toolbar.openNotice(id)),

    /**
     * Recording stops here and now. The request stays on disk until the collector confirms it.
     * @param {"stop" | "erase"} action
     */
    withdraw: (action) =>
      announce(async () => {
        const { enrolment } = device;
        if (enrolment && action === "erase")
          await app.wipe({ enrolment: { ...enrolment, withdrawal: action } });
        else await device.update({ withdrawal: enrolment?.withdrawal ?? action });
      }),
  };
}

/**
 * Whether a later event is a visit's page again, without the person having gone to it.
 * @param {QueuedEvent} event
 * @param {QueuedEvent} visit
 */
function isRepeat({ url, automatic, transition }, visit) {
  return (
    url === visit.url && (Boolean(automatic) || transition === "reload" || transition === "already_open")
  );
}
