/** Telling apart what an auditor gives: bundles, receipts and checkpoints, by themselves, zipped or in folders. */

/** @import { Bundle } from "./bundle.js" */
/** @import { Content, Folder } from "./files.js" */
/** @import { VerifierKey } from "./notes.js" */
/** @import { Witness } from "./witnesses.js" */
import { checkBundle, isBundle } from "./bundle.js";
import { MAX_TEXT_BYTES, UnusableError, isLitter, readText, subfolders } from "./files.js";
import { findWitnesses } from "./witnesses.js";
import { isZip, openZip } from "./zip.js";

/**
 * @typedef {object} Evidence one thing that was given
 * @property {string} name
 * @property {Bundle} [bundle]
 * @property {Omit<Witness, "name">[]} [witnesses]
 * @property {string} [unusable] why it could not be checked, in words that follow its name
 */

const MAX_WITNESSES = 1000;
const PART_OF_A_BUNDLE = /(^|\/)(log\.jsonl|key|bundle\.(json|sig)|(index|people|forms)\.html|\w+\.csv)$/;

/**
 * @param {Folder} given what was picked or dropped at once
 * @param {VerifierKey} key
 * @returns {Promise<Evidence[]>}
 */
export async function readEvidence(given, key) {
  // Somebody may select all that is inside a bundle's folder, and not the folder.
  const isInside = given.has("log.jsonl") && subfolders(given).has("versions");
  return isInside ? inFolder("The dropped files", given, key) : inEach("", given, key);
}

/**
 * @param {string} name
 * @param {string} text
 * @returns {Evidence}
 */
export function inText(name, text) {
  const witnesses = findWitnesses(text);
  if (witnesses.length > MAX_WITNESSES)
    return { name, unusable: "holds over 1,000 checkpoints; give fewer at a time." };
  if (witnesses.length) return { name, witnesses };
  if (text.startsWith("%PDF-")) {
    return { name, unusable: "is a PDF; open it, copy the text under “Proof”, and paste that here." };
  }
  if (PART_OF_A_BUNDLE.test(name)) {
    return {
      name,
      unusable: "holds no checkpoint. If it is one file of a bundle, give the whole zip or folder.",
    };
  }
  return { name, unusable: "holds no checkpoint; give a bundle, a saved checkpoint or a whole receipt." };
}

/**
 * @param {string} prefix
 * @param {Folder} folder
 * @param {VerifierKey} key
 */
async function inEach(prefix, folder, key) {
  const found = [];
  for (const [name, content] of folder) {
    if (!name.includes("/") && !isLitter(name)) found.push(...(await inFile(prefix + name, content, key)));
  }
  for (const [name, inner] of subfolders(folder)) {
    if (!isLitter(name)) found.push(...(await inFolder(prefix + name, inner, key)));
  }
  return found;
}

/**
 * @param {string} name
 * @param {Folder} folder
 * @param {VerifierKey} key
 * @returns {Promise<Evidence[]>}
 */
async function inFolder(name, folder, key) {
  if (!isBundle(folder)) return inEach(`${name}/`, folder, key);
  return orUnusable(name, async () => [{ name, bundle: await checkBundle(folder, key) }]);
}

/**
 * @param {string} name
 * @param {Content} content
 * @param {VerifierKey} key
 */
function inFile(name, content, key) {
  return orUnusable(name, async () => {
    if (content instanceof Blob && (await isZip(content))) return inZip(name, await openZip(content), key);
    if (content.size > MAX_TEXT_BYTES) {
      throw new UnusableError(
        "is no zip, and is far larger than a receipt; give the bundle's zip or folder.",
      );
    }
    return [inText(name, await readText(content))];
  });
}

/**
 * @param {string} name
 * @param {Folder} zip
 * @param {VerifierKey} key
 */
async function inZip(name, zip, key) {
  const found = await inFolder(name, zip, key);
  const isUsable = found.some(({ bundle, witnesses }) => bundle || witnesses);
  if (!isUsable && found.length !== 1)
    throw new UnusableError("is not a bundle; give the zip that holds log.jsonl.");
  // Zipping a folder by hand puts its files one level down.
  return found.length === 1 ? [{ ...found[0], name }] : found;
}

/**
 * @param {string} name
 * @param {() => Promise<Evidence[]>} read
 */
async function orUnusable(name, read) {
  try {
    return await read();
  } catch (error) {
    if (error instanceof UnusableError) return [{ name, unusable: error.message }];
    return [{ name, unusable: `could not be read (${error}); copy it to this computer, and give it again.` }];
  }
}
