/**
 * What a capture policy leaves of a URL. Everything is reduced here before it is stored, and whatever is not
 * understood is not recorded.
 *
 * The collector has the same rules in `clickprint_consent.capture`. `tests/consent/capture_vectors.json` holds both to the
 * same answers.
 */

import { Exclusions, flattened, hostsIn } from "./exclusions.js";
import { sitesOf, subdomainOf, Suffixes } from "./hosts.js";
import { PathMask } from "./masking.js";

const MAX_URL_LENGTH = 2048;
const MAX_TITLE_LENGTH = 512;
const CACHED_HOSTS = 200;

const HOST = /^(?=.{1,253}$)(?:[a-z0-9_-]{1,63}\.)+[a-z0-9-]{1,63}$/;
const ADDRESS_IN_TEXT = /\S\.[\p{L}\d-]{2,63}\.?(:\d+)?[/?#]\S/u;
/** Hosts that show other sites' pages, and so could stand for any of them once the rest of the address is gone. */
const GO_BETWEEN =
  /(^|\.)(archive\.(org|ph|is|today)|ampproject\.org|translate\.goog|oclc\.org)$|(^|\.)(\w*proxy|translate|webcache)\./;

export class Capture {
  #default;
  /** @type {Map<string, SiteRule[]>} */
  #rules = new Map();
  #suffixes;
  #exclusions;
  #mask;
  #tenants;
  /** @type {Map<string, SiteRule[]>} */
  #byHost = new Map();

  /**
   * @param {Policy} policy
   * @param {string[]} alsoExcluded
   */
  constructor(policy, alsoExcluded = []) {
    this.#default = { url_detail: policy.url_detail, sites: [], query_keys: [] };
    const breadth = (/** @type {SiteRule} */ rule) =>
      (rule.paths?.length ? 0 : 2) + (rule.subdomains?.length ? 0 : 1);
    for (const rule of rulesOf(policy).sort((a, b) => breadth(a) - breadth(b))) {
      for (const site of rule.sites) this.#rules.set(site, [...(this.#rules.get(site) ?? []), rule]);
    }
    this.#suffixes = new Suffixes(policy.suffixes);
    this.#exclusions = new Exclusions(policy, this.#suffixes, alsoExcluded);
    this.#mask = new PathMask(policy);
    this.#tenants = new Set(policy.tenant_suffixes.map((suffix) => suffix.replace(/^\*\./, "")));
  }

  /**
   * The recorded form of an address, which has no scheme, or null where nothing may be recorded.
   * @param {string} address
   */
  reduce(address) {
    const url = webUrl(address);
    if (!url) return null;
    const host = hostName(url);
    const rule = this.#admittedRules(host).find((each) => coversPath(each, url.pathname));
    if (!rule || this.#exclusions.isWrappedIn(url.pathname + url.search)) return null;
    const name = this.#name(host, rule.url_detail);
    const rest = this.#tail(url, rule);
    return rest === "/" || name.length + rest.length > MAX_URL_LENGTH ? name : name + rest;
  }

  /** @param {string} host */
  domain(host) {
    return this.#suffixes.domain(host);
  }

  /**
   * Whether a recorded URL could be a page of a site, given that reducing it may have hidden which.
   * @param {string} site
   * @param {string} recorded
   * @param {boolean} isOwn whether this policy recorded it. Under another, the level is unknown.
   */
  couldBe(site, recorded, isOwn) {
    const name = hostOf(recorded);
    const inner = hostsIn(recorded.slice(name.length));
    if ([name, ...inner].some((host) => covers(site, host))) return true;
    if (`.${flattened(subdomainOf(name, this.domain(name)))}.`.includes(`.${flattened(site)}.`)) return true;
    if (GO_BETWEEN.test(name) && !inner.length) return true;
    const rules = [...this.#rulesFor(site), ...this.#rulesFor(`www.${site}`)];
    /** @type {UrlDetail[]} */
    const levels = isOwn ? rules.map((rule) => rule.url_detail) : ["domain", "host"];
    return levels.some((level) => this.#name(site, level) === name);
  }

  /**
   * There are none for a host that is never recorded.
   * @param {string} host
   */
  #admittedRules(host) {
    let rules = this.#byHost.get(host);
    if (!rules) {
      // IP addresses and names such as `printer.local` end in nothing that the suffix list knows.
      const admitted = HOST.test(host) && this.#suffixes.knows(host) && this.#exclusions.admits(host);
      if (this.#byHost.size === CACHED_HOSTS) this.#byHost.clear();
      this.#byHost.set(host, (rules = admitted ? this.#rulesFor(host) : []));
    }
    return rules;
  }

  /**
   * The rules to try on a path, in order. The last covers every path.
   * @param {string} host
   */
  #rulesFor(host) {
    const listed = this.#suffixes.listings(host).flatMap(({ listed, subdomain }) => {
      const rules = this.#rules.get(listed) ?? [];
      return rules.filter(({ subdomains }) => !subdomains?.length || subdomains.includes(subdomain));
    });
    /** @type {SiteRule[]} */
    const rules = [...listed, this.#default];
    return rules.slice(0, rules.findIndex(({ paths }) => !paths?.length) + 1);
  }

  /**
   * @param {string} host
   * @param {UrlDetail} level
   */
  #name(host, level) {
    const name = level === "domain" ? this.domain(host) : host;
    const landlord = sitesOf(host).findLast((site) => this.#tenants.has(site)) ?? name;
    return name.endsWith(`.${landlord}`) && name !== `www.${landlord}` ? `*.${landlord}` : name;
  }

  /**
   * What follows the host in the recorded form.
   * @param {URL} url
   * @param {SiteRule} rule
   */
  #tail(url, rule) {
    if (rule.url_detail === "path") return this.#mask.apply(hostName(url), url.pathname);
    if (rule.url_detail !== "url") return "";
    const pairs = url.search.slice(1).split("&");
    const kept = pairs.filter((pair) => rule.query_keys.includes(pair.split("=", 1)[0]));
    return url.pathname.replace(/;jsessionid=[^/]*/gi, "") + (kept.length ? `?${kept.join("&")}` : "");
  }
}

/** @param {Policy} policy */
export function rulesOf(policy) {
  return [...policy.site_rules, ...(policy.scoped_rules ?? [])];
}

/**
 * The address parsed, if it is http(s).
 * @param {string} address
 */
export function webUrl(address) {
  try {
    const url = new URL(address);
    return url.protocol === "http:" || url.protocol === "https:" ? url : null;
  } catch {
    return null;
  }
}

/** @param {URL} url */
export function hostName(url) {
  return url.hostname.replace(/\.$/, "");
}

/** @param {string} recorded */
export function hostOf(recorded) {
  return recorded.split("/", 1)[0];
}

/**
 * Whether a recorded URL is on a site or one of its subdomains.
 * @param {string} site
 * @param {string} recorded
 */
export function covers(site, recorded) {
  const host = hostOf(recorded);
  return host === site || host.endsWith(`.${site}`);
}

/**
 * The site that a person means by what they typed or pasted, or null.
 * @param {string} text
 */
export function siteFromText(text) {
  const typed = text.trim().replace(/^\*\./, "");
  const url = webUrl(typed.includes("://") ? typed : `https://${typed}`);
  const host = url ? hostName(url) : "";
  return HOST.test(host) ? host.replace(/^www\.(?=.*\.)/, "") : null;
}

/**
 * A title fit to record. Browsers title an untitled page with its address, which would bypass the policy.
 * @param {string | undefined} title
 */
export function cleanTitle(title) {
  const text = (title ?? "").replace(/[\p{Cc}\p{Cs}\s]+/gu, " ").trim();
  const shortened = [...text].slice(0, MAX_TITLE_LENGTH).join("");
  return shortened && !ADDRESS_IN_TEXT.test(text) ? shortened : undefined;
}

/**
 * A listed path covers itself and what lies below it, but `/` covers only the home page.
 * @param {SiteRule} rule
 * @param {string} path
 */
function coversPath({ paths }, path) {
  const bare = path.replace(/;[^/]*/g, "");
  return !paths?.length || paths.some((start) => bare === start || bare.startsWith(`${start}/`));
}
