/** Bytes, and the ways in which a bundle writes them as text. */

/** @typedef {Uint8Array<ArrayBuffer>} Bytes */

const encoder = new TextEncoder();

/** @param {string} text */
export function utf8(text) {
  return encoder.encode(text);
}

/**
 * Line endings and a byte-order mark may have changed on the way, and mean nothing.
 * @param {Bytes} bytes
 */
export function asText(bytes) {
  return new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
}

/** @param {Bytes} bytes */
export function toHex(bytes) {
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * Throws for anything but pairs of hex digits.
 * @param {unknown} text
 */
export function fromHex(text) {
  if (typeof text !== "string" || text.length % 2 || /[^0-9a-f]/i.test(text)) throw new TypeError("not hex");
  const bytes = new Uint8Array(text.length / 2);
  for (let i = 0; i < bytes.length; i++) {
    bytes[i] = (hexDigit(text.charCodeAt(2 * i)) << 4) | hexDigit(text.charCodeAt(2 * i + 1));
  }
  return bytes;
}

/** @param {number} code of `0` to `9`, `a` to `f` or `A` to `F` */
function hexDigit(code) {
  return (code & 15) + 9 * (code >> 6);
}

/**
 * Throws for anything but padded Base64.
 * @param {string} text
 */
export function fromBase64(text) {
  if (text.length % 4) throw new TypeError("not padded");
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

/** @param {Bytes[]} parts */
export function joinBytes(parts) {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}

/**
 * @param {Bytes} one
 * @param {Bytes} other
 */
export function sameBytes(one, other) {
  if (one.length !== other.length) return false;
  for (let i = 0; i < one.length; i++) if (one[i] !== other[i]) return false;
  return true;
}
