/** Checking each version's forms, terms and capture policy against the hash that the log names. */

/** @import { Folder } from "./files.js" */
/** @import { Log } from "./log.js" */
import { toHex, utf8 } from "./bytes.js";
import { readText, subfolders } from "./files.js";
import { canonicalJson, isObject, parseJson } from "./json.js";

const FORM_FILE = /^consent\.([^./]*)\.md$/;

/**
 * @param {Folder} bundle
 * @param {Log} log
 */
export async function checkVersions(bundle, log) {
  const problems = [];
  /** @type {Map<string, {files: string[], policy: object}>} by hash */
  const versions = new Map();
  const found = new Set();
  const folders = subfolders(subfolders(bundle).get("versions") ?? new Map());
  for (const [name, folder] of [...folders].sort(([one], [other]) => (one < other ? -1 : 1))) {
    const [place, prefix] = [`versions/${name}`, name.slice(name.lastIndexOf("-") + 1)];
    found.add(prefix);
    const version = await readVersion(folder);
    if (!version) {
      problems.push(`A file of the form in ${place} is missing, or was edited.`);
      continue;
    }
    const { terms, policy, files, digest, policyDigest } = version;
    if (digest.slice(0, 12) !== prefix || !log.versions.has(digest)) {
      problems.push(`The form in ${place} was edited: it is not the text that the log names.`);
    } else if (policyDigest !== terms.policy) {
      problems.push(`The capture policy in ${place} was edited.`);
    } else if ("forms" in terms) {
      problems.push(`The file ${place}/terms.json is missing, or does not say what the log says.`);
    }
    versions.set(digest, { files, policy });
  }
  for (const prefix of [...log.versions.keys()].sort().map((digest) => digest.slice(0, 12))) {
    if (!found.has(prefix)) problems.push(`The form ${prefix}, which the log names, is missing.`);
  }
  return { problems, versions };
}

/**
 * Where each version's files belong: under every number that the log gives it, or else as a draft.
 * @param {Log} log
 * @param {Map<string, {files: string[]}>} versions
 */
export function* versionFiles(log, versions) {
  for (const [digest, numbers] of log.versions) {
    for (const number of numbers.size ? numbers : ["draft"]) {
      for (const file of versions.get(digest)?.files ?? []) {
        yield `versions/${number}-${digest.slice(0, 12)}/${file}`;
      }
    }
  }
}

/** @param {Folder} folder */
async function readVersion(folder) {
  const files = [...folder.keys()].filter(
    (name) => /^(terms|policy)\.json$/.test(name) || FORM_FILE.test(name),
  );
  const texts = new Map();
  for (const [name, content] of folder) if (files.includes(name)) texts.set(name, await readText(content));
  const forms = Object.fromEntries(
    files.filter((name) => FORM_FILE.test(name)).map((name) => [name.split(".")[1], texts.get(name)]),
  );
  try {
    const terms = parseJson(texts.get("terms.json"));
    const policy = parseJson(texts.get("policy.json"), () => true);
    if (!isObject(terms) || !isObject(policy) || !("policy" in terms)) return null;
    return {
      terms,
      policy,
      files,
      digest: await hashOf({ ...terms, forms }),
      policyDigest: await hashOf(policy),
    };
  } catch {
    return null;
  }
}

/** @param {object} value */
async function hashOf(value) {
  return toHex(new Uint8Array(await crypto.subtle.digest("SHA-256", utf8(canonicalJson(value)))));
}
