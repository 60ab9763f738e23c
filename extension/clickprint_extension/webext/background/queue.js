/**
 * The events on disk, in one run of rising keys:
 *
 *     kept ... sent ... sealed ... next
 *
 * Those before `sent` are acknowledged, and kept for a week to refill a restored collector. Those before
 * `sealed` may have reached it. Only later ones can be amended, or taken back by the participant. An event that
 * is lost leaves its key unused, which the collector is told of as a gap.
 */

import { DAY, hasPassed, HOUR } from "../rules/time.js";
import { asMarker } from "../rules/tracker.js";

/** A month of heavy browsing is about a third of this. */
const CAPACITY = 1_000_000;
const KEPT_FOR = 7 * DAY;
/** Keeps a batch under the megabyte that proxies allow by default, even if it does not compress. */
const BATCH_TEXT = 250_000;

function emptyLedger() {
  return {
    kept: 1,
    sent: 1,
    sealed: 1,
    /** Events before this key need not wait for their review. */
    released: 1,
    /** No new event gets a lower key, though the ones before it may be gone. */
    floor: 1,
    /** An event's number at the collector is its key plus this. */
    shift: 0,
    dropped: 0,
    /** @type {{before: number, at: number}[]} When events were acknowledged, to the hour. */
    receipts: [],
  };
}

/** @typedef {{first: number, gap: number, end: number, events: QueuedEvent[]}} Batch */

export class Queue {
  #store;
  #capacity;
  /** @type {QueuedEvent[]} */
  #added = [];
  /** @type {Map<number, ((event: QueuedEvent) => QueuedEvent)[]>} The changes to each key, in order. */
  #amended = new Map();
  #lost = 0;
  ledger = emptyLedger();
  next = 1;

  /** @param {import("./store.js").Store} store */
  constructor(store, capacity = CAPACITY) {
    this.#store = store;
    this.#capacity = capacity;
  }

  async load() {
    this.ledger = (await this.#store.get("ledger")) ?? emptyLedger();
    this.next = Math.max((await this.#store.lastKey()) + 1, this.ledger.floor, this.ledger.sealed);
  }

  get hasNewEvents() {
    return this.#added.length + this.#lost > 0;
  }

  get hasChanges() {
    return this.hasNewEvents || this.#amended.size > 0;
  }

  /**
   * Add an event at the next `commit`, and return its key.
   * @param {Omit<QueuedEvent, "key">} event
   */
  add(event) {
    if (this.next - Math.max(this.ledger.sent, this.ledger.kept) < this.#capacity)
      this.#added.push({ ...event, key: this.next });
    else this.#lost += 1;
    return this.next++;
  }

  /**
   * Change an event at the next `commit`, unless it is sealed. Returns whether it will be changed.
   * @param {number} key
   * @param {(event: QueuedEvent) => QueuedEvent} change
   */
  amend(key, change) {
    if (key < this.ledger.sealed) return false;
    this.#amended.set(key, [...(this.#amended.get(key) ?? []), change]);
    return true;
  }

  /** @param {(state: IDBObjectStore) => void} alongside writes what must be saved with the events or not at all */
  async commit(alongside) {
    const added = this.#added.splice(0);
    const ledger = this.#lost
      ? { ...this.ledger, floor: this.next, dropped: this.ledger.dropped + this.#lost }
      : null;
    const amended = this.#amended;
    this.#amended = new Map();
    try {
      await this.#store.write(({ events, state }) => {
        for (const event of added) events.put(event);
        for (const [key, changes] of amended) {
          const found = events.get(key);
          found.onsuccess = () =>
            found.result && events.put(changes.reduce((event, change) => change(event), found.result));
        }
        if (ledger) state.put(ledger, "ledger");
        alongside(state);
        // With nothing to read first, this saves a round trip to the browser's storage process.
        if (!amended.size) events.transaction.commit();
      }, "relaxed");
      this.ledger = ledger ?? this.ledger;
      this.#lost = 0;
    } catch (error) {
      this.#lost += added.length;
      throw error;
    }
  }

  waiting() {
    return this.#store.count(this.ledger.sent);
  }

  /** @param {"kept" | "sent"} from */
  newestFirst(from, before = this.next) {
    return this.#store.newestFirst(this.ledger[from], Math.min(before, this.next));
  }

  /** @returns {Promise<QueuedEvent | undefined>} */
  async oldestWaiting() {
    return this.ledger.sent < this.next ? (await this.#store.events(this.ledger.sent, 1))[0] : undefined;
  }

  /**
   * Seal the next run of events that are due and share a grant and a skew. Once nothing else waits, a batch
   * without events declares the gap at the end.
   * @param {(event: QueuedEvent) => boolean} isDue
   * @returns {Promise<Batch | null>}
   */
  async seal(isDue) {
    const { sent, sealed, shift } = this.ledger;
    const waiting = await this.#store.events(sent);
    const first = waiting[0]?.key ?? this.next;
    let text = 0;
    const stop = waiting.findIndex(
      (event, index) =>
        event.key !== first + index ||
        event.grant !== waiting[0].grant ||
        event.skew !== waiting[0].skew ||
        (event.key >= sealed && !isDue(event)) ||
        (text += (event.url?.length ?? 0) + (event.title?.length ?? 0)) > BATCH_TEXT,
    );
    const events = stop < 0 ? waiting : waiting.slice(0, stop);
    if (!events.length && first === sent) return null;
    const end = first + events.length;
    // Saving this durably also flushes the events themselves.
    await this.#save({ sealed: Math.max(sealed, end) });
    return { first: first + shift, gap: first - sent, end, events };
  }

  /**
   * Go on from the number that the collector expects. That is an earlier one after it was restored.
   * @param {number} number
   * @param {number} now
   * @param {number} refused how many events the collector has just refused
   */
  async continueFrom(number, now, refused = 0) {
    const { shift, sealed, dropped } = this.ledger;
    const sent = number - shift;
    if (sent > sealed) return this.#overtaken(number);
    if (sent === this.ledger.sent && !refused) return;
    const receipts = this.ledger.receipts.filter(({ before }) => before <= sent);
    const last = receipts.at(-1);
    if (last && !hasPassed(HOUR, last.at, now)) receipts[receipts.length - 1] = { before: sent, at: last.at };
    else receipts.push({ before: sent, at: now });
    await this.#save({ sent, receipts, dropped: dropped + refused });
  }

  /**
   * The collector has numbers that were never sealed here, so this profile was restored from a backup. What
   * was recorded since it started again is new, and moves behind them.
   * @param {number} number
   */
  async #overtaken(number) {
    let from = this.ledger.sealed;
    for await (const { key, kind } of this.#store.newestFirst(from, this.next)) {
      if (kind !== "browser_start") continue;
      from = key;
      break;
    }
    await this.renumber(Math.min(from, number - this.ledger.shift), number);
  }

  /**
   * Forget what comes before the key `from`, and give that key the collector's number `number`.
   * @param {number} from
   * @param {number} number
   */
  async renumber(from, number) {
    const fields = {
      kept: from,
      sent: from,
      sealed: from,
      floor: this.next,
      shift: number - from,
      receipts: [],
    };
    await this.#save(fields, IDBKeyRange.upperBound(from, true));
  }

  /** @param {Batch} batch one that the collector will never take */
  async setAside({ events, end }) {
    const range = IDBKeyRange.bound(events[0].key, end, false, true);
    await this.#save({ dropped: this.ledger.dropped + events.length }, range);
  }

  /** @param {number} before */
  async release(before) {
    await this.#save({ released: Math.min(before, this.next) });
  }

  /**
   * Turn navigations into markers, wherever they are, and return them as they were.
   * @param {(event: QueuedEvent & {url: string}) => boolean | Promise<boolean>} matches
   */
  async blank(matches, from = this.ledger.kept, before = this.next) {
    /** @type {QueuedEvent[]} */
    const found = [];
    for await (const event of this.#store.newestFirst(from, before)) {
      if (event.url && (await matches({ ...event, url: event.url }))) found.push(event);
    }
    if (found.length)
      await this.#store.write(({ events }) => found.forEach((event) => events.put(asMarker(event))));
    return found;
  }

  /**
   * Forget the latest unsealed events while they match, and use their keys again. Returns those events.
   * @param {(event: QueuedEvent) => boolean} matches
   */
  async discardLatest(matches) {
    const found = [];
    for await (const event of this.#store.newestFirst(this.ledger.sealed, this.next)) {
      if (!matches(event)) break;
      found.push(event);
    }
    const from = found.at(-1)?.key;
    if (from === undefined) return found;
    await this.#save(
      { floor: from, released: Math.min(this.ledger.released, from) },
      IDBKeyRange.lowerBound(from),
    );
    this.next = from;
    return found;
  }

  /** @param {number} now */
  async prune(now) {
    const { receipts } = this.ledger;
    const old = receipts.findLastIndex(({ at }) => now - at >= KEPT_FOR);
    if (old < 0) return;
    const kept = receipts[old].before;
    await this.#save({ kept, receipts: receipts.slice(old + 1) }, IDBKeyRange.upperBound(kept, true));
  }

  /**
   * @param {Partial<ReturnType<typeof emptyLedger>>} fields
   * @param {IDBKeyRange} [deleting]
   */
  async #save(fields, deleting) {
    const ledger = { ...this.ledger, ...fields };
    await this.#store.write(({ events, state }) => {
      if (deleting) events.delete(deleting);
      state.put(ledger, "ledger");
    });
    this.ledger = ledger;
  }
}
