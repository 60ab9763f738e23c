/**
 * All contact with the collector after pairing: withdrawals first, then the check-in, then batches.
 *
 * Requests run outside the app's turns, so a slow collector never delays recording. Their answers are applied
 * within one, and only if the device still has the token that asked.
 */

import { covers } from "../rules/capture.js";
import { hasPassed, HOUR, MINUTE, SECOND, SETTLING } from "../rules/time.js";
import { columnsOf, Failure, RULES_FORMAT } from "./collector.js";
import { deletedIn } from "./deletions.js";
import { markOf } from "./marks.js";

/** How soon a device learns of a withdrawal that was made elsewhere. */
const CHECK_IN_EVERY = 5 * MINUTE;
/** Nothing is sent on older news than this of the participant's deletions and withdrawal. */
const FRESH_STATE = MINUTE;
/** After its review an event waits at most this long for others, so that batches are few. */
const GATHERING = 5 * MINUTE;
const FIRST_RETRY = 4 * SECOND;
const LONGEST_RETRY = 15 * MINUTE;
const NEVER_ACCEPTED = ["malformed", "too_large", "outside_consent"];

export class Uploader {
  #app;
  #running = Promise.resolve();
  /** @type {{urgent: boolean} | undefined} */
  #requested;
  /** @type {{id: ReturnType<typeof setTimeout>, due: number} | undefined} */
  #timer;

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.#app = app;
  }

  /**
   * Do whatever is due. An urgent round checks in at once, and waits only if the collector has asked it to.
   * Never await this within a turn.
   */
  sync({ urgent = false } = {}) {
    if (this.#requested) {
      this.#requested.urgent ||= urgent;
    } else {
      const request = (this.#requested = { urgent });
      this.#running = this.#running
        .then(() => {
          this.#requested = undefined;
          return this.#round(request.urgent);
        })
        .then(() => this.#app.inTurn(() => this.#app.permissions.giveBack()))
        .catch(console.error);
    }
    return this.#running;
  }

  /** Without a review period, events go out as soon as they have settled. */
  expectEvents() {
    if (this.#review === 0) this.#syncIn(SETTLING);
  }

  /** When a round will next have something to do, unless more is recorded. */
  async nextDue() {
    const oldest = await this.#app.queue.oldestWaiting();
    const { lastCheckIn = 0 } = this.#app.device.enrolment ?? {};
    const checkIn = Math.min(lastCheckIn, Date.now()) + this.#routine;
    return Math.min(
      checkIn,
      oldest ? oldest.time + this.#review + Math.min(this.#review, GATHERING) : Infinity,
    );
  }

  /**
   * Take on the collector's word on consent, deletions and numbering. Never call this within a turn.
   * @param {string} token
   * @param {CollectorState} state
   */
  async accept(token, state) {
    const { device, queue, collector, recorder } = this.#app;
    const { status, study, grant, notices, prompts, ended_at: endedAt } = state;
    const deletions = [...state.deletions, ...(state.site_deletions ?? [])];
    const deletionsMark = markOf(token, JSON.stringify(deletions));
    try {
      if (grant && grant.policy !== device.policy?.digest) {
        const { policy } = await collector.call(`/policies/${grant.policy}`, { token });
        await this.#apply(token, () => device.adopt({ digest: grant.policy, rules: policy }));
      }
    } finally {
      // Without its policy, the new grant suspends recording.
      await this.#apply(token, async (enrolment) => {
        if (deletions.length && deletionsMark !== enrolment.deletionsMark) {
          await recorder.remove(deletedIn(deletions, state.site_key ?? "", queue.ledger));
        }
        await queue.continueFrom(state.next, Date.now());
        // News of the end can arrive late. What was recorded since must not leave the browser.
        if (endedAt) await recorder.takeBack(({ time, skew }) => time - skew >= endedAt);
        const skew = steadied(collector.skew, enrolment.skew);
        const contact = { skew, deletionsMark, lastCheckIn: Date.now(), tokenUnknown: false };
        await device.update({ status, study, grant, notices, prompts, history: state.history, ...contact });
        await this.#app.toolbar.debrief();
        await this.#app.permissions.askOnce();
        await this.#app.notifications.update();
      });
    }
  }

  /** @param {boolean} urgent */
  async #round(urgent) {
    const { device, queue } = this.#app;
    const enrolment = await this.#app.inTurn(async () => {
      await queue.prune(Date.now());
      return device.enrolment;
    });
    if (!enrolment) return;
    const { token, retry } = enrolment;
    if (retry && (retry.firm || !urgent) && !hasPassed(retry.wait, retry.at, Date.now())) return;
    try {
      await this.#exchange(enrolment, urgent);
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      await this.#apply(token, (current) => this.#failed(error, current));
    }
  }

  /**
   * @param {Enrolment} enrolment
   * @param {boolean} urgent
   */
  async #exchange({ token, retry, withdrawal, lastCheckIn }, urgent) {
    const { device, queue } = this.#app;
    if (withdrawal) await this.#withdraw(token, withdrawal);
    const sending = await this.#worthSending(urgent);
    const stale = hasPassed(sending ? FRESH_STATE : this.#routine, lastCheckIn, Date.now());
    const checking = urgent || stale || retry || withdrawal;
    if (checking) await this.#checkIn(token);
    // A check-in that turns back to acknowledged events leaves some to send, too.
    if (sending || (checking && queue.ledger.sent < queue.ledger.sealed))
      while (await this.#sendBatch(token));
    if (retry) await this.#apply(token, () => device.update({ retry: null }));
    const next = await queue.oldestWaiting();
    if (next && (this.#review === 0 || next.key < queue.ledger.released)) this.#syncIn(SECOND);
  }

  /** @param {boolean} urgent */
  async #worthSending(urgent) {
    const { queue } = this.#app;
    const oldest = await queue.oldestWaiting();
    if (oldest?.key !== queue.ledger.sent) return queue.ledger.sent < queue.next;
    return this.#isDue(oldest, Date.now(), urgent ? 0 : Math.min(this.#review, GATHERING));
  }

  /**
   * @param {QueuedEvent} event
   * @param {number} now
   */
  #isDue(event, now, gathering = 0) {
    const { device, queue, recorder } = this.#app;
    if (device.leaving) return true;
    const released = event.key < queue.ledger.released;
    if (!hasPassed(Math.max(released ? 0 : this.#review + gathering, SETTLING), event.time, now))
      return false;
    return !(event.url && recorder.tracker.isSettling(event.key, now, released));
  }

  get #routine() {
    const status = this.#app.device.enrolment?.status;
    return status === "stopped" || status === "completed" ? HOUR : CHECK_IN_EVERY;
  }

  get #review() {
    return (this.#app.device.policy?.rules.review_minutes ?? Infinity) * MINUTE;
  }

  /**
   * @param {string} token
   * @param {"stop" | "erase"} action
   */
  async #withdraw(token, action) {
    const { collector, device } = this.#app;
    const answer = await collector.call("/withdrawals", { token, body: { action } });
    if (action === "erase") throw new Failure("erased", answer);
    // The participant may have gone on to erase in the meantime.
    await this.#apply(token, ({ withdrawal }) =>
      device.update({
        status: answer.status,
        grant: null,
        withdrawal: withdrawal === "stop" ? null : withdrawal,
      }),
    );
  }

  /** @param {string} token */
  async #checkIn(token) {
    const { collector, device, queue } = this.#app;
    const paused = ["paused", "asking", "permission"].includes(device.mode(Date.now()));
    const body = {
      paused,
      waiting: await queue.waiting(),
      dropped: queue.ledger.dropped,
      sent_at: Date.now(),
      rules: RULES_FORMAT,
      version: this.#ownVersion(),
    };
    await this.accept(token, await collector.call("/check-ins", { token, body }));
  }

  /** Only where the consent form names it and, in Firefox, the person has allowed technical data. */
  #ownVersion() {
    const { browser, device, isFirefox, permissions } = this.#app;
    const allowed = !isFirefox || permissions.granted.includes("technicalAndInteraction");
    return allowed && device.policy?.rules.versions ? browser.runtime.getManifest().version : undefined;
  }

  /**
   * Returns whether there may be more to send.
   * @param {string} token
   */
  async #sendBatch(token) {
    const { collector, device, queue } = this.#app;
    const now = Date.now();
    const batch = await this.#apply(token, () => queue.seal((event) => this.#isDue(event, now)));
    if (!batch) return false;
    const { first, gap, events } = batch;
    // A gap alone was captured under no grant.
    const grant = events[0]?.grant ?? 0;
    const body = {
      grant,
      first,
      gap,
      skew: events[0]?.skew ?? 0,
      sent_at: Date.now(),
      events: columnsOf(this.#app.permissions.sendable(events)),
    };
    try {
      const { next, refused, status } = await collector.call("/batches", { token, body });
      await this.#apply(token, async () => {
        await queue.continueFrom(next, Date.now(), refused);
        if (events.length) await device.update({ lastUpload: Date.now() });
      });
      const triggers = device.enrolment?.prompts?.trigger_sites ?? [];
      const mayTrigger = events.some(({ url }) => url && triggers.some((site) => covers(site, url)));
      if (mayTrigger || status !== device.enrolment?.status) await this.#checkIn(token);
      return next > first - gap;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      const { next } = error.answer;
      if (error.code === "out_of_order" && next !== undefined && next !== first - gap) {
        await this.#apply(token, () => queue.continueFrom(next, Date.now()));
        return true;
      }
      if (!NEVER_ACCEPTED.includes(error.code)) throw error;
      if (events.length) await this.#apply(token, () => queue.setAside(batch));
      return events.length > 0;
    }
  }

  /**
   * @param {Failure} failure
   * @param {Enrolment} enrolment
   */
  async #failed(failure, { retry, tokenUnknown }) {
    if (failure.code === "erased")
      return this.#app.wipe({ erasure: { receipt: failure.answer.receipt ?? null } });
    const now = Date.now();
    const failures = (retry?.failures ?? 0) + 1;
    const backOff = Math.min(FIRST_RETRY * 2 ** (failures - 1), LONGEST_RETRY);
    // The jitter keeps a panel of devices from returning together after an outage.
    const wait = failure.retryAfter + (backOff * (1 + Math.random())) / 2;
    await this.#app.device.update({
      retry: { failures, since: retry?.since ?? now, at: now, wait, firm: failure.retryAfter > 0 },
      tokenUnknown: tokenUnknown || failure.code === "unknown_token",
    });
    if (wait < MINUTE / 2) this.#syncIn(wait + 10);
  }

  /**
   * @template T
   * @param {string} token
   * @param {(enrolment: Enrolment) => Promise<T>} change
   */
  #apply(token, change) {
    return this.#app.change(async () => {
      const { enrolment } = this.#app.device;
      return enrolment?.token === token ? change(enrolment) : undefined;
    });
  }

  /**
   * Sooner than the app's alarm would. If the worker stops first, the alarm still comes.
   * @param {number} wait
   */
  #syncIn(wait) {
    const due = performance.now() + wait;
    if (this.#timer && this.#timer.due <= due) return;
    clearTimeout(this.#timer?.id);
    const id = setTimeout(() => {
      this.#timer = undefined;
      void this.sync();
    }, wait);
    this.#timer = { id, due };
  }
}

/**
 * The skew to stamp events with. It ignores the network's noise, which would split every batch.
 * @param {number} measured
 * @param {number} before
 */
function steadied(measured, before) {
  if (Math.abs(measured) < MINUTE) return 0;
  return Math.abs(measured - before) < 10 * SECOND ? before : measured;
}
