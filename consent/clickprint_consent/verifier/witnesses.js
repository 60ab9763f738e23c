/** Checkpoints (c2sp.org/tlog-checkpoint) and receipts (c2sp.org/tlog-proof) that were kept outside. */

/** @import { Bytes } from "./bytes.js" */
/** @import { Log } from "./log.js" */
/** @import { VerifierKey } from "./notes.js" */
import { fromBase64, sameBytes } from "./bytes.js";
import { isObject, parseJson } from "./json.js";
import { commitmentOf, provesInclusion } from "./merkle.js";
import { counted, listedEntries } from "./phrases.js";

/**
 * @typedef {{origin: string, size: number, root: Bytes, note: string}} Checkpoint
 * @typedef {{index: number, body: Record<string, any>}} Proven
 * @typedef {object} Witness
 * @property {string} name
 * @property {Checkpoint} checkpoint
 * @property {Proven | "damaged"} [proof] what a receipt proves to be under its checkpoint
 */

// Any white space will do between the parts, because mail and print rewrap and indent them.
const CHECKPOINT =
  /(?<![^\s>])([^\s<>]{1,200})\s+(\d{1,18})\s+([A-Za-z0-9+/]{43}=)\s+[—–-]+\s*\1\s+((?:[A-Za-z0-9+/]\s*){91}=)/g;
/** What a mail program puts before each line of a reply. */
const QUOTED = /(?<=\n)>[> ]*/g;
const PROOF =
  /c2sp\.org\/tlog-proof@v1(?:\s+extra\s([\sA-Za-z0-9+/=]+?)\sindex\s+(\d{1,18})((?:\s+[A-Za-z0-9+/]{43}=)*))?/;

/**
 * A text in which `\s` finds the same white space as in Python.
 * @param {string} text
 */
export function withPlainSpaces(text) {
  // eslint-disable-next-line no-control-regex
  return text.replaceAll("\ufeff", "\ufffd").replace(/[\x1c-\x1f\x85]/g, " ");
}

/**
 * Each checkpoint in any text, with the proof before it. Nothing is trusted until `isSignedBy` says so.
 * @param {string} text
 * @returns {Omit<Witness, "name">[]}
 */
export function findWitnesses(text) {
  text = withPlainSpaces(text.replace(QUOTED, ""));
  let start = 0;
  return Array.from(
    text.matchAll(CHECKPOINT),
    ({ 0: whole, 1: origin, 2: size, 3: root, 4: signed, index }) => {
      const note = `${origin}\n${size}\n${root}\n\n— ${origin} ${signed.replace(/\s/g, "")}\n`;
      const checkpoint = { origin, size: Number(size), root: fromBase64(root), note };
      const proof = PROOF.exec(text.slice(start, index));
      start = index + whole.length;
      return proof ? { checkpoint, proof: provenBy(proof, checkpoint) ?? "damaged" } : { checkpoint };
    },
  );
}

/**
 * @param {string[]} proof as `PROOF` finds it
 * @param {Checkpoint} checkpoint
 */
function provenBy([, extra, index, path], checkpoint) {
  try {
    const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
    const { salt, body } = parseJson(decoder.decode(fromBase64(extra.replace(/\s/g, ""))));
    const nodes = (path.match(/\S+/g) ?? []).map(fromBase64);
    const holds = isObject(body) && provesInclusion(commitmentOf(salt, body), +index, nodes, checkpoint);
    return holds ? { index: +index, body } : null;
  } catch {
    return null;
  }
}

/**
 * @param {Checkpoint} checkpoint
 * @param {VerifierKey} key
 */
export async function isSignedBy(checkpoint, key) {
  return key.name === checkpoint.origin && (await key.open(checkpoint.note)) !== null;
}

/**
 * Why the log does not hold what a witness vouches for.
 * @param {Witness} witness
 * @param {VerifierKey} key
 * @param {Log} log
 */
export async function faultAgainst({ name, checkpoint, proof }, key, { tree, restores }) {
  if (!(await isSignedBy(checkpoint, key))) {
    return `${name} is not signed by this log's key: it is another log's, or one was forged.`;
  }
  if (proof === "damaged") return `The proof in ${name} does not hold: it was edited, or copied wrongly.`;
  const excuse = restores.length
    ? ` It declares a restore in ${listedEntries(restores)}; ask what was lost.`
    : "";
  if (checkpoint.size > tree.size) {
    return (
      `${name} vouches for ${counted(checkpoint.size)} entries and this log has ${counted(tree.size)}: ` +
      `the log was cut short, or this bundle is the older of the two.${excuse}`
    );
  }
  if (!sameBytes(tree.root(checkpoint.size), checkpoint.root)) {
    return `The log was rewritten: it differs from what ${name} vouches for.${excuse}`;
  }
  return null;
}

/**
 * What follows if there is no fault.
 * @param {Witness} witness
 */
export function confirmation({ name, checkpoint, proof }) {
  const unchanged = `Nothing before entry ${checkpoint.size} has changed since ${name}.`;
  if (!isObject(proof)) return unchanged;
  return `${unchanged} It proves the ${proof.body.kind} of ${proof.body.participant}, in entry ${proof.index}.`;
}
