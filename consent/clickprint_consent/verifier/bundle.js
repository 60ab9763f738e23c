/** Checking one bundle by itself: its key, signatures, entries, versions and list of files. */

/** @import { Folder } from "./files.js" */
/** @import { Checkpoint } from "./witnesses.js" */
import { toHex } from "./bytes.js";
import { isLitter, readText } from "./files.js";
import { canonicalJson, parseJson } from "./json.js";
import { Log } from "./log.js";
import { VerifierKey } from "./notes.js";
import { checkVersions, versionFiles } from "./versions.js";
import { findWitnesses, isSignedBy, withPlainSpaces } from "./witnesses.js";

/**
 * @typedef {{format: number, made_at: number, simulated: unknown}} About the content of `bundle.json`
 * @typedef {object} Bundle
 * @property {string[]} problems
 * @property {string[]} cautions
 * @property {About | null} about
 * @property {{checkpoint: Checkpoint, log: Log, versions: number}} [signed] absent if the expected key did
 *   not sign it, in which case nothing more was read
 */

/** A packet is kept for years, so a later format is checked too, by all that it shares with this one. */
const FORMAT = 2;
const VIEWS = [
  ...["index.html", "people.html", "forms.html"],
  ...["log.csv", "participants.csv", "versions.csv", "exports.csv"],
];

/** @param {Folder} folder */
export function isBundle(folder) {
  return folder.has("log.jsonl") || folder.has("checkpoint");
}

/**
 * @param {Folder} folder
 * @param {VerifierKey} key the packet's
 * @returns {Promise<Bundle>}
 */
export async function checkBundle(folder, key) {
  const about = parseAbout(await textIn(folder, "bundle.json"));
  const missing = absentFiles(folder, ["log.jsonl", "checkpoint", "key"]);
  const logFile = folder.get("log.jsonl");
  if (!logFile || missing.length) return { problems: missing, cautions: [], about };
  const checkpoint = await signedCheckpoint(folder, key);
  if (typeof checkpoint === "string") return { problems: [checkpoint], cautions: [], about };

  const log = await Log.read(logFile);
  const { problems: wrongVersions, versions } = await checkVersions(folder, log);
  const problems = [...log.problems(checkpoint), ...wrongVersions];
  /** @type {Bundle} */
  const bundle = { problems, cautions: [], about, signed: { checkpoint, log, versions: versions.size } };
  if (problems.length) return bundle;

  // No policy of the first format names its kinds, so a later bundle cannot pass for one.
  const isFirstFormat =
    about?.format === 1 && ![...versions.values()].some(({ policy }) => "kinds" in policy);
  const statement = canonicalJson({ ...about, size: checkpoint.size, root: toHex(checkpoint.root) });
  const isSigned =
    (await key.open(await textIn(folder, "bundle.sig"))) === `clickprint bundle ${statement}\n`;
  if (!about || !(isFirstFormat || isSigned)) {
    problems.push("bundle.json was edited, or bundle.sig is missing or another bundle's.");
    return bundle;
  }

  const names = ["log.jsonl", "checkpoint", "key", "bundle.json", ...versionFiles(log, versions)];
  if (isFirstFormat)
    bundle.cautions.push("This bundle is of an older format, in which the date is not signed.");
  else names.push("bundle.sig");
  if (about.format > FORMAT) {
    problems.push(...absentFiles(folder, names));
    bundle.cautions.push(
      "A later release wrote this bundle, so any files that are new in it were not checked.",
    );
  } else {
    problems.push(...absentFiles(folder, [...names, ...VIEWS]), ...addedFiles(folder, [...names, ...VIEWS]));
  }
  return bundle;
}

/**
 * The bundle's checkpoint if the expected key signed it, or else the problem.
 * @param {Folder} folder
 * @param {VerifierKey} expected
 */
async function signedCheckpoint(folder, expected) {
  const [keyText, note] = [await textIn(folder, "key"), await textIn(folder, "checkpoint")];
  const [key, checkpoint] = [VerifierKey.find(keyText), findWitnesses(note)[0]?.checkpoint];
  const isAlone = checkpoint && wordsOf(checkpoint.note) === wordsOf(note);
  if (!key || !isAlone || !(await isSignedBy(checkpoint, key))) {
    return "The checkpoint is not signed by the bundle's key: one of the two was edited.";
  }
  if (key.written !== expected.written) {
    return (
      `The log is signed with another key than this packet's: ${key.fingerprint}. ` +
      "It is another study's, or it was forged."
    );
  }
  return keyText === `${key.written}\n` ? checkpoint : "The file key holds more than the key: it was edited.";
}

/**
 * @param {Folder} folder
 * @param {string[]} names
 */
function absentFiles(folder, names) {
  return names
    .filter((name) => !folder.has(name))
    .map((name) => `The ${VIEWS.includes(name) ? "view" : "file"} ${name} is missing.`);
}

/**
 * @param {Folder} folder
 * @param {string[]} names
 */
function addedFiles(folder, names) {
  const added = [...folder.keys()].filter((name) => !names.includes(name) && !isLitter(name));
  return added.sort().map((name) => `${name} was added or renamed: nothing that is signed accounts for it.`);
}

/**
 * @param {string} text
 * @returns {About | null}
 */
function parseAbout(text) {
  try {
    const about = parseJson(text, () => true);
    const { format, made_at, simulated, ...more } = about;
    const isWhole = [format, made_at].every(Number.isInteger) && simulated !== undefined;
    // The signature covers a later format's further fields, unless these two take their place in it.
    const isKnown = (/** @type {string} */ name) => format > FORMAT && name !== "size" && name !== "root";
    return isWhole && Object.keys(more).every(isKnown) ? about : null;
  } catch {
    return null;
  }
}

/**
 * A file that is missing has no text.
 * @param {Folder} folder
 * @param {string} name
 */
async function textIn(folder, name) {
  const content = folder.get(name);
  return content ? readText(content) : "";
}

/** @param {string} text */
function wordsOf(text) {
  return withPlainSpaces(text).trim().split(/\s+/).join(" ");
}
