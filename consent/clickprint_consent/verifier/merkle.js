/** The Merkle tree of RFC 6962, and the commitments that are its leaves. */

/** @import { Bytes } from "./bytes.js" */
import { fromHex, sameBytes, utf8 } from "./bytes.js";
import { canonicalJson } from "./json.js";
import { hmacSha256, sha256 } from "./sha256.js";

const LEAF_PREFIX = Uint8Array.of(0);
const NODE_PREFIX = Uint8Array.of(1);

/**
 * Throws if the salt is not hex.
 * @param {unknown} salt
 * @param {object} body
 */
export function commitmentOf(salt, body) {
  return hmacSha256(fromHex(salt), utf8(canonicalJson(body)));
}

export class Tree {
  /** @type {Bytes[][]} by level, the hash of each complete subtree of `2 ** level` leaves */
  #levels = [[]];

  get size() {
    return this.#levels[0].length;
  }

  /** @param {Bytes} data */
  append(data) {
    let hash = sha256(LEAF_PREFIX, data);
    for (let level = 0; ; level++) {
      const nodes = (this.#levels[level] ??= []);
      if (nodes.push(hash) % 2) return;
      hash = sha256(NODE_PREFIX, nodes[nodes.length - 2], hash);
    }
  }

  /**
   * The root of the tree of the first `size` leaves.
   * @param {number} size
   */
  root(size) {
    // Each 1 in the binary `size` is a complete subtree. They are joined from the smallest, on the right.
    let hash;
    for (let level = 0, count = size; count; level++, count >>= 1) {
      if (count % 2 === 0) continue;
      const subtree = this.#levels[level][count - 1];
      hash = hash ? sha256(NODE_PREFIX, subtree, hash) : subtree;
    }
    return hash ?? sha256();
  }
}

/**
 * @param {Bytes} data
 * @param {number} index
 * @param {Bytes[]} path from the leaf's sibling upward
 * @param {{size: number, root: Bytes}} tree
 */
export function provesInclusion(data, index, path, { size, root }) {
  if (index >= size) return false;
  const isOnRight = [];
  while (size > 1) {
    let left = 1;
    while (2 * left < size) left *= 2;
    isOnRight.unshift(index >= left);
    [index, size] = index >= left ? [index - left, size - left] : [index, left];
  }
  if (path.length !== isOnRight.length) return false;
  let hash = sha256(LEAF_PREFIX, data);
  for (const [step, sibling] of path.entries()) {
    hash = isOnRight[step] ? sha256(NODE_PREFIX, sibling, hash) : sha256(NODE_PREFIX, hash, sibling);
  }
  return sameBytes(hash, root);
}
