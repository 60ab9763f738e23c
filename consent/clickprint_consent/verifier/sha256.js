/**
 * SHA-256 (FIPS 180-4) and HMAC (RFC 2104), for the entries and the tree.
 *
 * WebCrypto checks the signatures and hashes the forms. But it takes four calls for each entry, each with a
 * promise and a change of thread, and Firefox is then about four times slower over a log.
 */

/** @import { Bytes } from "./bytes.js" */

/** @type {number[]} */
const PRIMES = [];
for (let n = 2; PRIMES.length < 64; n++) if (PRIMES.every((prime) => n % prime)) PRIMES.push(n);

// The standard's constants are the first 32 bits after the point of the primes' roots.
const INITIAL_STATE = Int32Array.from(PRIMES.slice(0, 8), (prime) => (Math.sqrt(prime) % 1) * 2 ** 32);
const ROUND_CONSTANTS = Int32Array.from(PRIMES, (prime) => (Math.cbrt(prime) % 1) * 2 ** 32);
const BLOCK_BYTES = 64;

const state = new Int32Array(8);
const schedule = new Int32Array(64);
let padded = new Uint8Array(0);

/**
 * The hash of the parts, one after another.
 * @param {Bytes[]} parts
 */
export function sha256(...parts) {
  let length = 0;
  for (const part of parts) length += part.length;
  const end = Math.ceil((length + 9) / BLOCK_BYTES) * BLOCK_BYTES;
  if (padded.length < end) padded = new Uint8Array(end);
  let at = 0;
  for (const part of parts) {
    padded.set(part, at);
    at += part.length;
  }
  padded[at++] = 0x80;
  while (at < end) padded[at++] = 0;
  for (let bits = length * 8; bits; bits = Math.floor(bits / 256)) padded[--at] = bits;

  for (let i = 0; i < 8; i++) state[i] = INITIAL_STATE[i];
  for (let start = 0; start < end; start += BLOCK_BYTES) compress(padded, start);
  const digest = new Uint8Array(32);
  for (let i = 0; i < 32; i++) digest[i] = state[i >> 2] >>> (24 - 8 * (i & 3));
  return digest;
}

/**
 * @param {Bytes} key
 * @param {Bytes} message
 */
export function hmacSha256(key, message) {
  const short = key.length > BLOCK_BYTES ? sha256(key) : key;
  return sha256(keyBlock(short, 0x5c), sha256(keyBlock(short, 0x36), message));
}

/**
 * @param {Bytes} key
 * @param {number} pad
 */
function keyBlock(key, pad) {
  const block = new Uint8Array(BLOCK_BYTES);
  for (let i = 0; i < BLOCK_BYTES; i++) block[i] = i < key.length ? key[i] ^ pad : pad;
  return block;
}

/**
 * @param {number} word
 * @param {number} bits
 */
function rotate(word, bits) {
  return (word >>> bits) | (word << (32 - bits));
}

/**
 * Work one block into the `state`.
 * @param {Bytes} bytes
 * @param {number} start
 */
function compress(bytes, start) {
  for (let t = 0, at = start; t < 16; t++, at += 4) {
    schedule[t] = (bytes[at] << 24) | (bytes[at + 1] << 16) | (bytes[at + 2] << 8) | bytes[at + 3];
  }
  for (let t = 16; t < 64; t++) {
    const early = schedule[t - 15];
    const late = schedule[t - 2];
    const sigma0 = rotate(early, 7) ^ rotate(early, 18) ^ (early >>> 3);
    const sigma1 = rotate(late, 17) ^ rotate(late, 19) ^ (late >>> 10);
    schedule[t] = (schedule[t - 16] + sigma0 + schedule[t - 7] + sigma1) | 0;
  }
  // prettier-ignore
  let a = state[0], b = state[1], c = state[2], d = state[3], e = state[4], f = state[5], g = state[6], h = state[7];
  for (let t = 0; t < 64; t++) {
    const sum1 = rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25);
    const sum0 = rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22);
    const t1 = (h + sum1 + ((e & f) ^ (~e & g)) + ROUND_CONSTANTS[t] + schedule[t]) | 0;
    const t2 = (sum0 + ((a & b) ^ (a & c) ^ (b & c))) | 0;
    h = g;
    g = f;
    f = e;
    e = (d + t1) | 0;
    d = c;
    c = b;
    b = a;
    a = (t1 + t2) | 0;
  }
  state[0] += a;
  state[1] += b;
  state[2] += c;
  state[3] += d;
  state[4] += e;
  state[5] += f;
  state[6] += g;
  state[7] += h;
}
