/** Which optional permissions a capture policy needs. Donating history and notifications ask for their own. */

import { rulesOf } from "./capture.js";

/** The API permission for titles. Every other name here is one of Firefox's kinds of data. */
const TABS = "tabs";
/** Every name that `needsOf` can give. */
export const POLICY_PERMISSIONS = [TABS, "websiteContent", "searchTerms"];

/**
 * @param {Policy} policy
 * @param {boolean} isFirefox
 */
export function needsOf(policy, isFirefox) {
  const needs = policy.titles ? [TABS] : [];
  if (!isFirefox) return needs;
  if (policy.titles) needs.push("websiteContent");
  if (rulesOf(policy).some((rule) => rule.url_detail === "url")) needs.push("searchTerms");
  return needs;
}

/**
 * The argument of `permissions.request` or `remove`. Chromium refuses the key `data_collection`, even empty.
 * @param {string[]} names
 * @returns {chrome.permissions.Permissions}
 */
export function asPermissions(names) {
  const kinds = names.filter((name) => name !== TABS);
  return { permissions: names.includes(TABS) ? [TABS] : [], ...(kinds.length && { data_collection: kinds }) };
}

/**
 * A visit without the kinds of data that Firefox no longer lets the extension send.
 * @template {{url?: string, title?: string}} Visit
 * @param {Visit} visit
 * @param {string[]} granted
 * @returns {Visit}
 */
export function withoutRevoked(visit, granted) {
  return {
    ...visit,
    title: granted.includes("websiteContent") ? visit.title : undefined,
    url: granted.includes("searchTerms") ? visit.url : visit.url && withoutQuery(visit.url),
  };
}

/**
 * A home page is recorded without its slash, and the collector refuses any other form.
 * @param {string} recorded
 */
function withoutQuery(recorded) {
  return recorded.split("?")[0].replace(/^([^/]*)\/$/, "$1");
}
