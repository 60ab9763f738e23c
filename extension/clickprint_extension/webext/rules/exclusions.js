/** Which hosts a policy keeps out: by its lists, by their names, and inside another site's address. */

import { sitesOf, subdomainOf } from "./hosts.js";
import { anyOf } from "./masking.js";

const PRIVATE_ENDINGS = ["arpa", "onion"];
const INTRANET_LABELS = new Set(["corp", "internal", "intranet"]);

const NAME = String.raw`((?:[a-z0-9_-]{1,63}\.){1,20}[a-z0-9-]{1,63})`;
const IN_PATH = new RegExp(String.raw`/${NAME}\.?(?=[/:;]|$)`, "g");
const IN_QUERY = new RegExp(`(?://|cache:|(?:^|&)(?:u|url|qurl)=)${NAME}`, "g");
const SEPARATORS = /[.-]+/g;

export class Exclusions {
  #suffixes;
  #only;
  #listed;
  #flattened;
  #ordinary;
  #words;
  #excused;
  #models;
  #innerHosts;

  /**
   * @param {Policy} policy
   * @param {import("./hosts.js").Suffixes} suffixes
   * @param {string[]} alsoExcluded
   */
  constructor(policy, suffixes, alsoExcluded) {
    const { excluded_sites, sensitive_sites, sensitive_endings = [], name_models = [] } = policy;
    const listed = [excluded_sites, sensitive_sites, sensitive_endings, PRIVATE_ENDINGS, alsoExcluded].flat();
    this.#suffixes = suffixes;
    this.#only = new Set(policy.only_sites);
    this.#listed = new Set(listed);
    this.#flattened = new Set(listed.map(flattened));
    this.#ordinary = new Set(policy.ordinary_sites);
    this.#words = anyOf(policy.sensitive_words);
    this.#excused = anyOf(policy.ordinary_words);
    this.#models = name_models.map((model) => ({
      ...model,
      weights: new Map(Object.entries(model.weights)),
    }));
    this.#innerHosts = Boolean(policy.inner_hosts);
  }

  /**
   * Whether anything on this host may be recorded.
   * @param {string} host
   */
  admits(host) {
    return (!this.#only.size || sitesOf(host).some((site) => this.#only.has(site))) && !this.#isOut(host);
  }

  /**
   * Whether a path and query name a host that is kept out, as those of an archive or translator do.
   * @param {string} tail
   */
  isWrappedIn(tail) {
    return this.#innerHosts && hostsIn(tail).some((host) => this.#suffixes.knows(host) && this.#isOut(host));
  }

  /** @param {string} host */
  #isOut(host) {
    if (sitesOf(host).some((site) => this.#listed.has(site))) return true;
    const subdomain = subdomainOf(host, this.#suffixes.domain(host));
    if (subdomain.split(".").some((label) => INTRANET_LABELS.has(label))) return true;
    if (this.#soundsSensitive(host)) return true;
    return (
      this.#innerHosts &&
      this.#speltIn(subdomain).some(
        (inner) => sitesOf(inner).some((site) => this.#flattened.has(site)) || this.#soundsSensitive(inner),
      )
    );
  }

  /**
   * Of a site that is known to be ordinary, only the subdomain is read.
   * @param {string} host
   */
  #soundsSensitive(host) {
    const known = this.#suffixes.listings(host).find(({ listed }) => this.#ordinary.has(listed));
    const labels = (known?.subdomain ?? subdomainOf(host, this.#suffixes.suffix(host))).split(".");
    if (labels.some((label) => this.#words.test(label) && !this.#excused.test(label))) return true;
    const name = labels[labels.length - 1];
    return !known && this.#isFlagged(name) && !this.#excused.test(name);
  }

  /** @param {string} name */
  #isFlagged(name) {
    const runs = runsOfLetters(name);
    return this.#models.some(({ weights, threshold }) => {
      const score = runs.reduce((sum, run) => sum + (weights.get(run) ?? 0), 0);
      return score > 0 && score ** 2 > threshold ** 2 * runs.length;
    });
  }

  /**
   * The hosts that a proxy may have spelt in front of its own, as in `www-clinic-com.proxy.edu`.
   * @param {string} subdomain
   */
  #speltIn(subdomain) {
    const pieces = subdomain.split(SEPARATORS).filter(Boolean);
    const hosts = pieces.slice(1).map((_, index) => pieces.slice(0, index + 2).join("."));
    return hosts.filter((host) => this.#suffixes.knows(host));
  }
}

/**
 * A host with dots for hyphens, since proxies write the two alike.
 * @param {string} host
 */
export function flattened(host) {
  return host.replace(SEPARATORS, ".");
}

/**
 * What reads as a host in a path and query.
 * @param {string} tail
 */
export function hostsIn(tail) {
  const [path, ...query] = tail
    .toLowerCase()
    .replace(/%(?:25)*2f/g, "/")
    .replace(/%(?:25)*3a/g, ":")
    .split("?");
  return [...path.matchAll(IN_PATH), ...query.join("?").matchAll(IN_QUERY)].map((found) => found[1]);
}

/**
 * What a name model reads: each run of three to five characters, with the name's two ends marked.
 * @param {string} name
 */
function runsOfLetters(name) {
  const marked = `^${name}$`;
  /** @type {Set<string>} */
  const runs = new Set();
  for (const size of [3, 4, 5]) {
    for (let start = 0; start + size <= marked.length; start++) runs.add(marked.slice(start, start + size));
  }
  return [...runs];
}
