/**
 * Short hashes, by which the same text is recognised later without being kept.
 *
 * SHA-256 (FIPS 180-4) is written out here because the browser's own answers from another thread. In Firefox,
 * waiting for it cost more than all the rest that is done for a changed address.
 */

const PRIMES = Array.from({ length: 310 }, (_, index) => index + 2).filter((number, _, all) =>
  all.every((divisor) => divisor >= number || number % divisor),
);
/** @param {number} root */
const fractionOf = (root) => (root % 1) * 2 ** 32;
const INITIAL = Int32Array.from(PRIMES.slice(0, 8).map(Math.sqrt), fractionOf);
const ROUNDS = Int32Array.from(PRIMES.map(Math.cbrt), fractionOf);

const encoder = new TextEncoder();
const schedule = new Int32Array(64);

/**
 * The first 12 bytes of the salted text's hash, in Base64.
 * @param {string} salt
 * @param {string} text
 */
export function markOf(salt, text) {
  const words = [...sha256(encoder.encode(`${salt} ${text}`)).subarray(0, 3)];
  const bytes = words.flatMap((word) => [24, 16, 8, 0].map((shift) => (word >>> shift) & 255));
  return btoa(String.fromCharCode(...bytes));
}

/** @param {Uint8Array} bytes */
function sha256(bytes) {
  const padded = new Int32Array(Math.ceil((bytes.length + 9) / 64) * 16);
  for (let at = 0; at <= bytes.length; at++) padded[at >> 2] |= (bytes[at] ?? 0x80) << (24 - 8 * (at % 4));
  padded[padded.length - 1] = bytes.length * 8;
  const state = INITIAL.slice();
  for (let start = 0; start < padded.length; start += 16) {
    schedule.set(padded.subarray(start, start + 16));
    compress(state);
  }
  return state;
}

/**
 * Mix the block at the start of the schedule into the state.
 * @param {Int32Array} state
 */
function compress(state) {
  for (let t = 16; t < 64; t++) {
    const early = schedule[t - 15];
    const late = schedule[t - 2];
    const sigma0 = rotate(early, 7) ^ rotate(early, 18) ^ (early >>> 3);
    const sigma1 = rotate(late, 17) ^ rotate(late, 19) ^ (late >>> 10);
    schedule[t] = schedule[t - 16] + sigma0 + schedule[t - 7] + sigma1;
  }
  let [a, b, c, d, e, f, g, h] = state;
  for (let t = 0; t < 64; t++) {
    const choice = (e & f) ^ (~e & g);
    const first = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + choice + ROUNDS[t] + schedule[t];
    const second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    [a, b, c, d, e, f, g, h] = [(first + second) | 0, a, b, c, (d + first) | 0, e, f, g];
  }
  [a, b, c, d, e, f, g, h].forEach((word, index) => (state[index] += word));
}

/**
 * @param {number} word
 * @param {number} bits
 */
function rotate(word, bits) {
  return (word >>> bits) | (word << (32 - bits));
}
