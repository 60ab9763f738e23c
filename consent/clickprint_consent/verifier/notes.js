/** Signed notes with Ed25519 keys, as c2sp.org/signed-note defines them. */

/** @import { Bytes } from "./bytes.js" */
import { fromBase64, joinBytes, toHex, utf8 } from "./bytes.js";
import { sha256 } from "./sha256.js";

const VERIFIER_KEY = /(?<![^\s+<>"'`])([^\s+<>"'`]+)\+([0-9a-f]{8})\+([A-Za-z0-9+/]{44})/g;
const SIGNATURE_LINE = /^— (\S+) (\S+)$/;
const ED25519 = 1;

export class VerifierKey {
  #public;
  #digest;

  /**
   * The first well-formed key in any text.
   * @param {string} text
   */
  static find(text) {
    for (const [written, name, id, encoded] of text.matchAll(VERIFIER_KEY)) {
      const bytes = fromBase64(encoded);
      const key = new VerifierKey(written, name, bytes);
      if (bytes[0] === ED25519 && key.id === id) return key;
    }
    return null;
  }

  /**
   * @param {string} written
   * @param {string} name
   * @param {Bytes} bytes the algorithm's number, and the public key
   */
  constructor(written, name, bytes) {
    this.written = written;
    this.name = name;
    this.#public = bytes.slice(1);
    this.#digest = toHex(sha256(joinBytes([utf8(`${name}\n`), bytes])));
  }

  get id() {
    return this.#digest.slice(0, 8);
  }

  get fingerprint() {
    return this.#digest
      .slice(0, 40)
      .toUpperCase()
      .replace(/.{4}(?!$)/g, "$& ");
  }

  /**
   * The note's text, if this key signed it. Rejects in a browser without Ed25519.
   * @param {string} note
   */
  async open(note) {
    const split = note.lastIndexOf("\n\n");
    if (split < 0) return null;
    const text = note.slice(0, split + 1);
    const key = await crypto.subtle.importKey("raw", this.#public, "Ed25519", false, ["verify"]);
    for (const line of note.slice(split + 2).split("\n")) {
      const [, name, encoded] = SIGNATURE_LINE.exec(line) ?? [];
      if (name !== this.name) continue;
      if (!/^[A-Za-z0-9+/]{91}=$/.test(encoded)) return null;
      const signature = fromBase64(encoded);
      if (toHex(signature.slice(0, 4)) !== this.id) continue;
      return (await crypto.subtle.verify("Ed25519", key, signature.slice(4), utf8(text))) ? text : null;
    }
    return null;
  }
}
