/** Reading `log.jsonl` line by line, and finding how it differs from what was signed. No body is kept. */

/** @import { Bytes } from "./bytes.js" */
/** @import { Content } from "./files.js" */
/** @import { Checkpoint } from "./witnesses.js" */
import { fromHex, joinBytes, sameBytes } from "./bytes.js";
import { MAX_LOG_BYTES, MAX_TEXT_BYTES, UnusableError, chunksOf } from "./files.js";
import { isObject, parseJson } from "./json.js";
import { Tree, commitmentOf } from "./merkle.js";
import { MOST_LISTED, counted, listedEntries } from "./phrases.js";

const ENTRY_FIELDS = ["index", "commitment", "salt", "body"];
const NEWLINE = 10;
/** After this many lines that are no entries, the rest would say nothing new. */
const MOST_BAD_LINES = 1000;

const lineDecoder = new TextDecoder("utf-8", { fatal: true });

export class Log {
  tree = new Tree();
  /** @type {number[]} the entries that declare a restore */
  restores = [];
  /** @type {number[]} the entries without a body */
  emptied = [];
  /** @type {Map<string, Set<unknown>>} the hash of each version that is named, and its numbers if approved */
  versions = new Map();

  /** @type {number[]} */
  #positions = [];
  /** @type {number[]} */
  #badLines = [];
  /** @type {number[]} */
  #edited = [];
  /** @type {Map<number, Record<string, any>>} */
  #removals = new Map();
  #participants = new Set();

  /** @param {Content} file */
  static async read(file) {
    if (file.size > MAX_LOG_BYTES) {
      throw new UnusableError("has a log of over 1 GiB, which is too large for a browser; use audit verify.");
    }
    const log = new Log();
    let number = 0;
    for await (const lines of linesOf(file)) {
      for (const line of lines) {
        log.#readLine(line, ++number);
        if (log.#badLines.length === MOST_BAD_LINES) return log;
        if (number > 2 * (log.tree.size + MOST_BAD_LINES)) {
          throw new UnusableError("has a log that is mostly empty lines; ask for the bundle again.");
        }
      }
    }
    return log;
  }

  /**
   * @param {Bytes} line
   * @param {number} number
   */
  #readLine(line, number) {
    if (line.every((byte) => byte === 32 || (byte >= 9 && byte <= 13))) return;
    const entry = parseEntry(line);
    if (!entry) {
      this.#badLines.push(number);
      return;
    }
    const { index, commitment, salt, body } = entry;
    this.#positions.push(index);
    this.tree.append(commitment);
    if (!body) {
      this.emptied.push(index);
      return;
    }
    if (!opens(commitment, salt, body)) this.#edited.push(index);
    this.#participants.add(body.participant);
    if (body.kind === "restore") this.restores.push(index);
    if (body.kind === "bodies_removed") this.#removals.set(index, body);
    if ("version" in body) {
      const digest = typeof body.version === "string" ? body.version : JSON.stringify(body.version);
      const numbers = this.versions.get(digest) ?? new Set();
      this.versions.set(digest, body.kind === "version_approved" ? numbers.add(body.number) : numbers);
    }
  }

  /** @param {Checkpoint} checkpoint */
  problems(checkpoint) {
    const disorder = this.#disorder(checkpoint);
    return [
      ...this.#badLines.map((number) => `Line ${number} of log.jsonl is not an entry: it was edited.`),
      ...(disorder ? [disorder] : this.#badBodies()),
    ];
  }

  /**
   * How the list of entries differs from the one that was signed.
   * @param {Checkpoint} checkpoint
   */
  #disorder({ size, root }) {
    const positions = this.#positions;
    const moved = positions.filter((position, place) => position !== place);
    if (moved.length) {
      const [seen, extra] = [new Set(), new Set()];
      for (const position of positions) {
        if (seen.has(position) || position < 0 || position >= size) extra.add(position);
        seen.add(position);
      }
      if (extra.size)
        return `Something was inserted: the log has one entry too many at ${listedEntries(extra)}.`;
      const expected = Array(Math.min(size, seen.size + MOST_LISTED)).keys();
      const absent = [...expected].filter((position) => !seen.has(position));
      if (absent.length) return `Something was removed: the log lacks ${listedEntries(absent)}.`;
      return `The log was reordered: out of place are ${listedEntries(moved)}.`;
    }
    const [has, signed] = [counted(positions.length), counted(size)];
    if (positions.length < size) {
      return `The log was cut short, or entries were removed: it has ${has} of ${signed} entries.`;
    }
    if (positions.length > size) {
      return `Something was inserted: the log has ${has} entries, but ${signed} were signed.`;
    }
    if (!sameBytes(this.tree.root(size), root)) {
      return "The entries are not the ones that were signed: some were replaced or reordered.";
    }
    return null;
  }

  #badBodies() {
    if (this.#edited.length) {
      return [`Something was edited: the content of ${listedEntries(this.#edited)} is not what was signed.`];
    }
    const [declared, gone] = [new Set(), new Map()];
    for (const [position, { entries, participants }] of this.#removals) {
      if (!Array.isArray(entries) || !Array.isArray(participants) || !entries.every(Number.isFinite)) {
        return [`Entry ${position} declares a removal without saying of what.`];
      }
      for (const earlier of entries) if (earlier < position) declared.add(earlier);
      for (const name of participants) gone.set(name, position);
    }
    const problems = [];
    const silent = this.emptied.filter((position) => !declared.has(position));
    if (silent.length) {
      problems.push(`The body of ${listedEntries(silent)} was removed, and no entry declares that removal.`);
    }
    // Retention takes all of a person's entries. Taking only some could hide a withdrawal.
    const partly = new Set([...gone].filter(([name]) => this.#participants.has(name)).map(([, at]) => at));
    if (partly.size) {
      problems.push(
        `The removal in ${listedEntries(partly)} took only some of a person's entries, which could hide any.`,
      );
    }
    return problems;
  }
}

/**
 * The lines of each chunk together, since awaiting each line would take longer than checking it.
 * @param {Content} file
 */
async function* linesOf(file) {
  /** @type {Bytes[]} */
  let begun = [];
  let length = 0;
  /** @param {Bytes} chunk */
  function* linesIn(chunk) {
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
      yield length ? joinBytes([...begun, chunk.subarray(start, end)]) : chunk.subarray(start, end);
      [begun, length] = [[], 0];
    }
    begun.push(chunk.subarray(start));
    if ((length += chunk.length - start) > MAX_TEXT_BYTES) {
      throw new UnusableError("has a line of over 16 MiB in its log, which no entry is; ask for it again.");
    }
  }
  for await (const chunk of chunksOf(file.stream())) yield linesIn(chunk);
  yield [joinBytes(begun)];
}

/**
 * @param {Bytes} line
 * @returns {{index: number, commitment: Bytes, salt: unknown, body: Record<string, any> | null} | null}
 */
function parseEntry(line) {
  try {
    const fields = parseJson(lineDecoder.decode(line), (name) => name === "index");
    const { index, commitment, salt, body = null } = fields;
    const isWellTyped = Number.isInteger(index) && (body === null || isObject(body));
    if (!isWellTyped || Object.keys(fields).some((name) => !ENTRY_FIELDS.includes(name))) return null;
    return { index, commitment: fromHex(commitment), salt, body };
  } catch {
    return null;
  }
}

/**
 * @param {Bytes} commitment
 * @param {unknown} salt
 * @param {object} body
 */
function opens(commitment, salt, body) {
  try {
    return sameBytes(commitmentOf(salt, body), commitment);
  } catch {
    return false;
  }
}
