/**
 * Joining an enrolment. The collector's pairing page only makes an offer: the extension shows whose enrolment it
 * is and what would be recorded, and nothing starts until the person presses its button.
 *
 * A browser holds one enrolment. It joins another, of any study, once the earlier one's queue is delivered, and
 * then keeps nothing but the person's own exclusions.
 */

import { webUrl } from "../rules/capture.js";
import { needsOf } from "../rules/needs.js";
import { hasPassed, MINUTE } from "../rules/time.js";
import { Failure, RULES_FORMAT } from "./collector.js";

/** Longer than a pairing code works. */
const OFFER_LASTS = 15 * MINUTE;

/** @typedef {{participant: string, shared: boolean, recoveryCode: string, discard?: boolean}} Choice */

/**
 * @param {string} address of a top-level page
 * @param {string} origin the collector's
 */
export function offerAt(address, origin) {
  const url = webUrl(address);
  if (url?.origin !== origin || url.search) return null;
  const participant = /^\/pair\/([\w-]+)$/.exec(url.pathname)?.[1];
  const code = /^#code=([\w-]+)$/.exec(url.hash)?.[1];
  return participant && code ? { participant, code } : null;
}

export class Pairing {
  #app;
  /** @type {Promise<unknown>} */
  #starting = Promise.resolve();

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.#app = app;
  }

  /**
   * @param {number} tabId
   * @param {string} address
   */
  async notice(tabId, address) {
    const { browser, collector } = this.#app;
    const offer = offerAt(address, collector.origin);
    if (!offer) return;
    await browser.storage.session.set({ offer, offeredAt: Date.now() });
    await browser.tabs.update(tabId, { url: browser.runtime.getURL("pages/pair.html") });
  }

  /** The pairing page is usually open before the extension is installed. */
  async searchTabs() {
    for (const { id } of await this.#app.browser.tabs.query({})) {
      if (id !== undefined) await this.notice(id, await this.#app.recorder.addressIn(id));
    }
  }

  /** Whether the pairing page may have just asked for permissions that no enrolment needs yet. */
  async isUnderWay() {
    const { offer, offeredAt } = await this.#app.browser.storage.session.get(["offer", "offeredAt"]);
    return Boolean(offer) && !hasPassed(OFFER_LASTS, Number(offeredAt), Date.now());
  }

  /** What the person is about to agree to. */
  async preview() {
    const { browser, collector, device, isFirefox, uploader } = this.#app;
    const body = { ...(await this.#offer()), language: browser.i18n.getUILanguage(), rules: RULES_FORMAT };
    const answer = await collector.call("/pairings", { body });
    const { policy } = await collector.call(`/policies/${answer.policy}`, {});
    // A device that was revoked or erased a moment ago may not know yet.
    await uploader.sync({ urgent: true });
    const current = device.enrolment;
    const same = current?.participant === answer.participant;
    return {
      participant: String(answer.participant),
      consentedAt: Number(answer.consented_at),
      study: /** @type {Study} */ (answer.study),
      policy: /** @type {Policy} */ (policy),
      needs: needsOf(policy, isFirefox),
      needsRecoveryCode: Boolean(answer.needs_recovery_code),
      cannotSeeLock: isFirefox,
      alreadyPaired: same && !current?.tokenUnknown,
      replaces: same ? undefined : await this.#earlier(),
      excluded: device.excluded.length,
    };
  }

  /** The enrolment that this browser would leave. */
  async #earlier() {
    const { device, queue } = this.#app;
    if (!device.enrolment) return undefined;
    const { participant, study, retry } = device.enrolment;
    const waiting = await queue.waiting();
    const over = ["ended", "stopped", "completed", "lost"].includes(device.mode(Date.now()));
    return { participant, study, over, waiting, stuck: waiting > 0 && retry !== null };
  }

  /**
   * Two pages that start at once take turns.
   * @param {Choice} choice
   */
  start(choice) {
    const started = this.#starting.then(() => this.#start(choice));
    this.#starting = started.catch(() => null);
    return started;
  }

  /** @param {Choice} choice */
  async #start({ participant, shared, recoveryCode, discard = false }) {
    const { browser, collector, device, uploader } = this.#app;
    const offer = await this.#offer();
    // Another tab may have made another offer since the page showed this one.
    if (offer.participant !== participant) throw new Failure("bad_code");
    const body = { ...offer, shared, recovery_code: recoveryCode.trim() || undefined, rules: RULES_FORMAT };
    let answer;
    try {
      if (device.enrolment && device.enrolment.participant !== participant) await this.#deliver(discard);
      // The only record of a request to erase must outlive anything that would replace it.
      if (device.enrolment?.withdrawal && !device.enrolment.tokenUnknown) throw new Failure("withdrawing");
      answer = await collector.call("/devices", { body: { ...body, sent_at: Date.now() } });
      await this.#adopt(newEnrolment(answer, shared, device.excluded), answer.next);
    } finally {
      await this.#app.change(async () => (device.leaving = false));
    }
    await browser.storage.session.remove("offer");
    // If the policy cannot be had now, the next check-in fetches it.
    await uploader.accept(answer.token, answer).catch(console.error);
    await uploader.sync({ urgent: true });
  }

  /**
   * Stop recording for the present enrolment, and send it all that waits.
   * @param {boolean} discard the person has chosen to give up what cannot be sent
   */
  async #deliver(discard) {
    const { device, queue, uploader } = this.#app;
    await this.#app.change(async () => (device.leaving = true));
    await uploader.sync({ urgent: true });
    if (!discard && (await queue.waiting())) throw new Failure("undelivered");
  }

  /**
   * @param {Enrolment} enrolment
   * @param {number} next the number that the collector expects
   */
  #adopt(enrolment, next) {
    const { device, queue } = this.#app;
    return this.#app.change(async () => {
      const before = device.enrolment;
      if (before?.participant !== enrolment.participant) return this.#app.wipe({ enrolment });
      await queue.renumber(queue.ledger.sent, next);
      await device.update({ ...enrolment, withdrawal: before.withdrawal });
    });
  }

  async #offer() {
    const { offer } = await this.#app.browser.storage.session.get("offer");
    if (!offer) throw new Failure("bad_code");
    return /** @type {{participant: string, code: string}} */ (offer);
  }
}

/**
 * It has no grant until the collector's state is accepted.
 * @param {CollectorState & {token: string}} answer
 * @param {boolean} shared
 * @param {string[]} excluded
 * @returns {Enrolment}
 */
function newEnrolment({ participant, token, study, prompts }, shared, excluded) {
  return {
    participant,
    token,
    study,
    prompts,
    shared,
    excluded,
    status: "suspended",
    grant: null,
    notices: [],
    seenNotices: [],
    pause: shared ? { until: null, asking: true } : null,
    withdrawal: null,
    tokenUnknown: false,
    deletionsMark: "",
    skew: 0,
    lastCheckIn: 0,
    lastUpload: null,
    retry: null,
  };
}
