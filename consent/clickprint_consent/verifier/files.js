/** The files that an auditor gives, in a zip or a folder, and the limits on them. */

/** @import { Bytes } from "./bytes.js" */
import { asText, joinBytes } from "./bytes.js";

/**
 * @typedef {{size: number, stream(): ReadableStream<Bytes>}} Content a file on disk or in a zip
 * @typedef {Map<string, Content>} Folder the files at any depth, by their paths with `/`
 */

export const MAX_FILES = 10_000;
export const MAX_LOG_BYTES = 2 ** 30;
/** For each line of the log, and every other file that is read. */
export const MAX_TEXT_BYTES = 16 * 2 ** 20;

const LITTER = [".DS_Store", "__MACOSX", "Thumbs.db", "desktop.ini"];

/** What was given cannot be checked at all. The message follows its name, and has the cause and the remedy. */
export class UnusableError extends Error {}

/** @param {ReadableStream<Bytes>} stream */
export async function* chunksOf(stream) {
  // Safari cannot iterate over a stream.
  const reader = stream.getReader();
  try {
    for (let next; !(next = await reader.read()).done;) yield next.value;
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** @param {Content} content */
export async function readText(content) {
  if (content.size > MAX_TEXT_BYTES) {
    throw new UnusableError("has a text of over 16 MiB, which no receipt or form is; give the right file.");
  }
  const chunks = [];
  for await (const chunk of chunksOf(content.stream())) chunks.push(chunk);
  return asText(joinBytes(chunks));
}

/**
 * Whether a file manager leaves a file of this name in any folder that it opens or zips.
 * @param {string} path
 */
export function isLitter(path) {
  const parts = path.split("/");
  const name = parts[parts.length - 1];
  return (
    LITTER.includes(name) || (LITTER.includes(parts[0]) && (!/.\../.test(name) || name.startsWith("._")))
  );
}

/**
 * The folders directly inside one, by name.
 * @param {Folder} folder
 */
export function subfolders(folder) {
  /** @type {Map<string, Folder>} */
  const inner = new Map();
  for (const [path, content] of folder) {
    const [name, ...rest] = path.split("/");
    if (rest.length) inner.set(name, (inner.get(name) ?? new Map()).set(rest.join("/"), content));
  }
  return inner;
}
