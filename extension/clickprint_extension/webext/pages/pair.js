/** The extension's own disclosure, which is written from the policy that it will apply. */

import config from "../config.js";
import { rulesOf } from "../rules/capture.js";
import { readable } from "./names.js";
import {
  ask,
  element,
  input,
  language,
  make,
  onUse,
  openPage,
  purposes,
  requestPermissions,
  studyName,
  text,
} from "./page.js";

const LISTED_SITES = 12;
const CONFIRMATION = "popup.html?tab";

/** @typedef {Awaited<ReturnType<import("../background/pairing.js").Pairing["preview"]>>} Offer */

/** @type {string[]} The permissions that the study needs. */
let needs = [];

/** @param {string[]} items */
function list(items) {
  const rest = items.length - LISTED_SITES;
  const shown = rest > 0 ? [...items.slice(0, LISTED_SITES), text("moreSites", rest)] : items;
  return new Intl.ListFormat(language()).format(shown.map(readable));
}

/** @param {SiteRule} rule */
function describeScope({ sites, query_keys, subdomains = [], paths = [] }) {
  const hosts = sites.flatMap((site) =>
    (subdomains.length ? subdomains : [""]).map((name) => (name ? `${name}.${site}` : site)),
  );
  const where = paths.length ? text("onPaths", list(hosts), list(paths)) : list(hosts);
  return query_keys.length ? `${where} (${query_keys.join(", ")})` : where;
}

/**
 * Each level of detail is explained once, above the sites that have it.
 * @param {SiteRule[]} rules
 */
function describeRules(rules) {
  return [...new Set(rules.map((rule) => rule.url_detail))].map((level) => {
    const own = rules.filter((rule) => rule.url_detail === level);
    const query = own.some((rule) => rule.query_keys.length) ? text("recordsQuery") : "";
    const sites = make("ul", ...own.map((rule) => make("li", describeScope(rule))));
    return make("div", `${text("recordsOnSites", text(`detail_${level}`))} ${query}`, sites);
  });
}

/** @param {Offer} offer */
function disclose({ policy, excluded }) {
  const kinds = policy.sensitive_kinds.map((kind) => text(`sensitive_${kind}`) || kind);
  const items = {
    recorded: [
      text("recordsPages", text(`detail_${policy.url_detail}`)),
      ...describeRules(rulesOf(policy)),
      policy.titles && text("recordsTitles"),
      text("recordsAttention"),
      policy.history_days && text("recordsHistory", policy.history_days),
      policy.versions && text("recordsVersions"),
    ],
    never: [
      text("neverContent"),
      policy.only_sites.length && text("neverOthers", list(policy.only_sites)),
      kinds.length && text("neverSensitive", list(kinds)),
      text("neverExcluded"),
      excluded && text("neverOwn", excluded),
    ],
  };
  for (const [id, lines] of Object.entries(items)) {
    element(id).replaceChildren(
      ...lines.flatMap((line) => (line ? [make("li", line instanceof Node ? line : String(line))] : [])),
    );
  }
  const review = policy.review_minutes ? text("reviewPeriod", policy.review_minutes) : "";
  element("control").textContent = `${text("control", new URL(config.origin).host)} ${review}`;
}

/** @param {Offer["replaces"]} earlier */
function drawEarlier(earlier) {
  element("earlier").hidden = !earlier;
  if (!earlier) return;
  const { participant, study, over, waiting, stuck } = earlier;
  element("replaces").textContent = text(over ? "replacesEnded" : "replaces", studyName(study), participant);
  element("earlier-queue").hidden = !waiting;
  element("earlier-waiting").textContent = text(stuck ? "earlierStuck" : "earlierWaiting", waiting);
  element("stuck").hidden = !stuck;
}

async function draw() {
  element("back").hidden = false;
  const offer = await ask("previewPairing");
  if (offer.alreadyPaired) return location.replace(CONFIRMATION);
  const agreed = new Date(offer.consentedAt).toLocaleString(language(), {
    dateStyle: "long",
    timeStyle: "short",
  });
  element("study").textContent = studyName(offer.study);
  element("participant").textContent = offer.participant;
  element("whose").textContent = text("whose", agreed, offer.study.contact);
  drawEarlier(offer.replaces);
  ({ needs } = offer);
  element("needs").textContent = needs.length ? text("willAsk", purposes(needs)) : "";
  element("further").hidden = !offer.needsRecoveryCode;
  input("recovery-code").required = offer.needsRecoveryCode;
  disclose(offer);
  const idleMinutes = Math.min(Math.ceil(offer.policy.idle_seconds / 60), 15);
  element("no-lock").textContent = offer.cannotSeeLock ? text("cannotSeeLock", idleMinutes) : "";
  element("offer").hidden = false;
  element("back").hidden = true;
}

element("offer").addEventListener("change", () => {
  const shared = input("others-too").checked;
  element("own-profile").hidden = !shared;
  element("start").textContent = text(shared ? "startShared" : "start");
});
onUse(element("offer"), async () => {
  element("back").hidden = false;
  await requestPermissions(needs);
  try {
    await ask("pair", {
      participant: element("participant").textContent ?? "",
      shared: input("others-too").checked,
      recoveryCode: input("recovery-code").value,
      discard: input("discard").checked,
    });
  } catch (error) {
    if (error instanceof Error && error.message === "undelivered") await draw();
    throw error;
  }
  location.replace(CONFIRMATION);
});
element("back").setAttribute("href", `${config.origin}/welcome`);
element("cancel").addEventListener("click", () => element("back").click());

await openPage(text("pairHeading"), draw);
