/** What this device knows of its enrolment and its policy, in memory and on disk. */

import { Capture } from "../rules/capture.js";
import { modeOf } from "../rules/mode.js";

export class Device {
  #store;
  #permissions;
  #collectorHost;
  /** @type {Capture | undefined} */
  #capture;
  /** @type {Enrolment | undefined} */
  enrolment;
  /** @type {{digest: string, rules: Policy} | undefined} */
  policy;
  /** @type {{receipt: string | null} | undefined} All that an erasure leaves. */
  erasure;
  /** Recording waits while the queue is delivered, before the browser joins another enrolment. */
  leaving = false;

  /**
   * @param {import("./store.js").Store} store
   * @param {string} origin the collector's
   * @param {import("./permissions.js").Permissions} permissions
   */
  constructor(store, origin, permissions) {
    this.#store = store;
    this.#permissions = permissions;
    this.#collectorHost = new URL(origin).hostname;
  }

  async load() {
    const records = ["enrolment", "policy", "erasure"].map((name) => this.#store.get(name));
    [this.enrolment, this.policy, this.erasure] = await Promise.all(records);
    this.#capture = undefined;
  }

  /**
   * @param {number} now
   * @returns {Mode}
   */
  mode(now) {
    if (!this.enrolment) return this.erasure ? "erased" : "unpaired";
    const permitted = !this.#permissions.lacking(this.policy?.rules).length;
    const mode = modeOf(this.enrolment, this.policy?.digest, now, permitted);
    return mode === "recording" && this.leaving ? "paused" : mode;
  }

  /** The person's own list of sites, which is carried into their next enrolment. An erasure takes it too. */
  get excluded() {
    return this.enrolment?.excluded ?? [];
  }

  get capture() {
    if (this.policy && this.enrolment) {
      this.#capture ??= new Capture(this.policy.rules, [this.#collectorHost, ...this.enrolment.excluded]);
    }
    return this.#capture;
  }

  /**
   * Memory changes first, so that a pause or a withdrawal holds even if the disk is full.
   * @param {Partial<Enrolment>} fields
   */
  async update(fields) {
    if (!this.enrolment) return;
    const enrolment = (this.enrolment = { ...this.enrolment, ...fields });
    if (fields.excluded) this.#capture = undefined;
    await this.#store.write(({ state }) => state.put(enrolment, "enrolment"));
  }

  /** @param {{digest: string, rules: Policy}} policy */
  async adopt(policy) {
    await this.#store.write(({ state }) => state.put(policy, "policy"));
    this.policy = policy;
    this.#capture = undefined;
  }
}
