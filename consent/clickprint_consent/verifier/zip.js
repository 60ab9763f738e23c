/** Reading a zip by its central directory, as PKWARE's APPNOTE.TXT defines it. The browser inflates. */

/** @import { Bytes } from "./bytes.js" */
/** @import { Folder } from "./files.js" */
import { asText } from "./bytes.js";
import { MAX_FILES, MAX_TEXT_BYTES, UnusableError, chunksOf } from "./files.js";

/**
 * @typedef {{name: string, method: number, crc: number, packed: number, size: number, offset: number}} Header
 * @typedef {Header & {bytes: Bytes}} Member
 */

const LOCAL_HEADER = 0x04034b50;
const CENTRAL_HEADER = 0x02014b50;
const END_RECORD = 0x06054b50;
const END_RECORD_64 = 0x06064b50;
const END_LOCATOR_64 = 0x07064b50;
const STORED = 0;
const DEFLATED = 8;
/** About two million entries. */
const MAX_ZIP_BYTES = 2 ** 28;
const MAX_ZIPPED_BYTES = 2 * 2 ** 30;
/** Each entry has 64 random bytes, so a bundle shrinks far less. */
const MAX_ZIP_RATIO = 100;
const DAMAGED = "is damaged or has a password; download or unpack it again.";

const CRC_TABLE = Int32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});

/** @param {Blob} file */
export async function isZip(file) {
  const start = new DataView(await file.slice(0, 4).arrayBuffer());
  return start.byteLength === 4 && [LOCAL_HEADER, END_RECORD].includes(start.getUint32(0, true));
}

/**
 * The files in a zip. Each is inflated only when it is read.
 * @param {Blob} file
 * @returns {Promise<Folder>}
 */
export async function openZip(file) {
  if (file.size > MAX_ZIP_BYTES)
    throw new UnusableError("is a zip of over 256 MiB; unpack it, and give the folder.");
  const zip = await file.arrayBuffer();
  const members = await readDirectory(zip).catch(asDamage);
  const size = members.reduce((sum, member) => sum + member.size, 0);
  if (size > Math.max(MAX_TEXT_BYTES, MAX_ZIP_RATIO * file.size)) {
    throw new UnusableError("unpacks to far more than a bundle does; ask for the bundle again.");
  }
  if (size > MAX_ZIPPED_BYTES)
    throw new UnusableError("unpacks to over 2 GiB; unpack it, and give the folder.");
  const [folder, seen] = [new Map(), new Set()];
  for (const member of members) {
    // Windows PowerShell parts folders with a backslash.
    const parts = member.name.split(/[/\\]/);
    const path = parts.filter((part) => !["", ".", ".."].includes(part)).join("/");
    const place = path.toLowerCase(); // as Windows and macOS would unpack it
    if (seen.has(place)) throw new UnusableError("holds two files of one name; ask for the bundle again.");
    seen.add(place);
    if (parts.at(-1)) folder.set(path, { size: member.size, stream: () => streamOf(unpack(member)) });
  }
  return folder;
}

/** @param {ArrayBuffer} zip */
async function readDirectory(zip) {
  const directory = findDirectory(zip);
  /** @type {Member[]} */
  const members = [];
  for (let at = 0; at < directory.byteLength;) {
    const short = (/** @type {number} */ field) => directory.getUint16(at + field, true);
    const long = (/** @type {number} */ field) => directory.getUint32(at + field, true);
    const isEncrypted = short(8) & 1;
    if (long(0) !== CENTRAL_HEADER || isEncrypted) throw new UnusableError(DAMAGED);
    if (members.length === MAX_FILES)
      throw new UnusableError("has far more files than a bundle; give the bundle.");
    const name = asText(new Uint8Array(directory.buffer, at + 46, short(28)));
    const header = withZip64(
      { name, method: short(10), crc: long(16), packed: long(20), size: long(24), offset: long(42) },
      new DataView(directory.buffer, at + 46 + short(28), short(30)),
    );
    members.push({ ...header, bytes: dataOf(zip, header) });
    at += 46 + short(28) + short(30) + short(32);
  }
  return members;
}

/** @param {ArrayBuffer} zip */
function findDirectory(zip) {
  // The end record has 22 bytes. Up to 65,535 bytes of comment follow it, and Zip64 puts 76 before it.
  const start = Math.max(zip.byteLength - 22 - 65_535 - 76, 0);
  const tail = new DataView(zip, start);
  let end = tail.byteLength - 22;
  while (tail.getUint32(end, true) !== END_RECORD) end--;
  let size = tail.getUint32(end + 12, true);
  let offset = tail.getUint32(end + 16, true);
  if (end >= 76 && tail.getUint32(end - 20, true) === END_LOCATOR_64) {
    end -= 76;
    if (tail.getUint32(end, true) !== END_RECORD_64) throw new UnusableError(DAMAGED);
    [size, offset] = [40, 48].map((field) => Number(tail.getBigUint64(end + field, true)));
  }
  // Otherwise programs differ on where the directory is, and each would see other files.
  if (offset + size !== start + end) throw new UnusableError(DAMAGED);
  return new DataView(zip.slice(offset, offset + size));
}

/**
 * Some programs put even small sizes into Zip64's extra field.
 * @param {Header} member
 * @param {DataView} extra
 */
function withZip64(member, extra) {
  for (let at = 0; at + 4 <= extra.byteLength; at += 4 + extra.getUint16(at + 2, true)) {
    if (extra.getUint16(at, true) !== 1) continue;
    const fields = /** @type {const} */ (["size", "packed", "offset"]);
    for (const [place, field] of fields.filter((name) => member[name] === 0xffffffff).entries()) {
      member[field] = Number(extra.getBigUint64(at + 4 + 8 * place, true));
    }
  }
  return member;
}

/**
 * A member's packed bytes. Its own header must agree with the directory, as programs go by either.
 * @param {ArrayBuffer} zip
 * @param {Header} member
 */
function dataOf(zip, { name, method, packed, offset }) {
  const header = new DataView(zip, offset, 30);
  const [nameLength, extraLength] = [header.getUint16(26, true), header.getUint16(28, true)];
  const agrees =
    asText(new Uint8Array(zip, offset + 30, nameLength)) === name && header.getUint16(8, true) === method;
  if (header.getUint32(0, true) !== LOCAL_HEADER || !agrees) throw new UnusableError(DAMAGED);
  return new Uint8Array(zip, offset + 30 + nameLength + extraLength, packed);
}

/** @param {Member} member */
async function* unpack({ method, crc, size, bytes }) {
  if (method !== STORED && method !== DEFLATED) {
    throw new UnusableError("is packed in a way that browsers cannot read; unpack it, and give the folder.");
  }
  const data = streamOf(inSlices(bytes));
  const stream = method === STORED ? data : data.pipeThrough(new DecompressionStream("deflate-raw"));
  let [length, sum] = [0, 0];
  for await (const chunk of chunksOf(stream)) {
    if ((length += chunk.length) > size) throw new UnusableError(DAMAGED);
    sum = crc32(chunk, sum);
    yield chunk;
  }
  if (length !== size || sum !== crc) throw new UnusableError(DAMAGED);
}

/**
 * A browser inflates each chunk whole, to up to 1,000 times its size. So a zip that understates a size is
 * found out early only if the chunks are small.
 * @param {Bytes} bytes
 */
async function* inSlices(bytes) {
  for (let at = 0; at < bytes.length; at += 2 ** 15) yield bytes.subarray(at, at + 2 ** 15);
}

/**
 * @param {AsyncGenerator<Bytes>} chunks
 * @returns {ReadableStream<Bytes>}
 */
function streamOf(chunks) {
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await chunks.next().catch(asDamage);
      if (done) controller.close();
      else controller.enqueue(value);
    },
    async cancel() {
      await chunks.return(undefined);
    },
  });
}

/**
 * Reading past a record's end throws a RangeError, and inflating bad data a TypeError.
 * @param {unknown} error
 * @returns {never}
 */
function asDamage(error) {
  throw error instanceof RangeError || error instanceof TypeError ? new UnusableError(DAMAGED) : error;
}

/**
 * @param {Bytes} bytes
 * @param {number} soFar
 */
function crc32(bytes, soFar) {
  let crc = ~soFar;
  for (let i = 0; i < bytes.length; i++) crc = CRC_TABLE[(crc ^ bytes[i]) & 255] ^ (crc >>> 8);
  return ~crc >>> 0;
}
