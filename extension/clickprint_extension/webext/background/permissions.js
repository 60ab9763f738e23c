/**
 * The optional permissions that the present study needs. While one is lacking nothing is recorded, and one that
 * is no longer needed is given back. Only a page can ask for them, since browsers ask only after a click.
 */

import { asPermissions, needsOf, POLICY_PERMISSIONS, withoutRevoked } from "../rules/needs.js";

export class Permissions {
  #app;
  /** @type {string[]} API permissions, and Firefox's kinds of data. */
  granted = [];

  /** @param {import("./app.js").App} app */
  constructor(app) {
    this.#app = app;
  }

  async load() {
    const all = await this.#app.browser.permissions.getAll();
    const kinds = /** @type {{data_collection?: string[]}} */ (all).data_collection;
    this.granted = [...(all.permissions ?? []), ...(kinds ?? [])];
  }

  listen() {
    const { onAdded, onRemoved } = this.#app.browser.permissions;
    for (const event of [onAdded, onRemoved]) event.addListener(() => void this.refresh());
  }

  refresh() {
    return this.#app.change(() => this.load());
  }

  /** @param {Policy | undefined} policy */
  lacking(policy) {
    return this.#needsOf(policy).filter((name) => !this.granted.includes(name));
  }

  /** @param {QueuedEvent[]} events */
  sendable(events) {
    return this.#app.isFirefox ? events.map((event) => withoutRevoked(event, this.granted)) : events;
  }

  /** Open the page that asks, once for each policy. Call this within a turn. */
  async askOnce() {
    const { browser, device } = this.#app;
    const digest = device.policy?.digest;
    if (device.enrolment?.askedFor === digest) return;
    if (this.lacking(device.policy?.rules).length) {
      if (device.mode(Date.now()) !== "permission") return;
      const url = browser.runtime.getURL("pages/popup.html?tab");
      // With no window open, it waits for the next check-in.
      if (!(await browser.tabs.create({ url }).catch(() => null))) return;
    }
    await device.update({ askedFor: digest });
  }

  /** Call this within a turn. */
  async giveBack() {
    const { browser, device, pairing, queue } = this.#app;
    const { enrolment, policy } = device;
    const over = !enrolment || enrolment.status === "stopped" || enrolment.status === "completed";
    const needed = over ? [] : policy ? this.#needsOf(policy.rules) : POLICY_PERMISSIONS;
    const spare = POLICY_PERMISSIONS.filter((name) => this.granted.includes(name) && !needed.includes(name));
    const notifies = this.granted.includes("notifications") && !enrolment?.prompts;
    if (notifies) await browser.permissions.remove({ permissions: ["notifications"] });
    if (!spare.length || (await pairing.isUnderWay())) return;
    // What was recorded under an earlier grant is sent whole first.
    const oldest = await queue.oldestWaiting();
    if (oldest && oldest.grant !== enrolment?.grant?.id) return;
    await browser.permissions.remove(asPermissions(spare));
  }

  /** @param {Policy | undefined} policy */
  #needsOf(policy) {
    return policy ? needsOf(policy, this.#app.isFirefox) : [];
  }
}
