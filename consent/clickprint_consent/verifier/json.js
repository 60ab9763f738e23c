/** Reading JSON as `strict_json.py` does, and writing the canonical JSON of RFC 8785. */

const TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|-?\d[\d.eE+-]*|[{}]/g;
const SURROGATE_OR_HUGE_INTEGER = /\\u[dD]|[:,[]-?\d{16}/;
const LONE_SURROGATE = /\p{Surrogate}/u;

/**
 * Throws also for a repeated name, half a surrogate pair, or a number that a double cannot hold.
 * @param {string} text
 * @param {(name: string) => boolean} isInteger whether this member must be written as `1`, and not as `1.0`
 * @returns {any}
 */
export function parseJson(text, isInteger = () => false) {
  const value = JSON.parse(text);
  // Text that is written back as it came repeats no name, and that is far quicker to see.
  if (JSON.stringify(value) !== text.trim() || SURROGATE_OR_HUGE_INTEGER.test(text)) {
    checkTokens(text, isInteger);
  }
  return value;
}

/**
 * @param {string} text well-formed JSON
 * @param {(name: string) => boolean} isInteger
 */
function checkTokens(text, isInteger) {
  /** @type {Set<string>[]} the names so far in each object that is open */
  const objects = [];
  let name = "";
  for (const [token, quoted, colon] of text.matchAll(TOKEN)) {
    if (token === "{") objects.push(new Set());
    else if (token === "}") objects.pop();
    else if (quoted) {
      const string = JSON.parse(quoted);
      if (LONE_SURROGATE.test(string)) throw new SyntaxError("half a surrogate pair");
      if (!colon) continue;
      const names = objects[objects.length - 1];
      if (names.has(string)) throw new SyntaxError("a name is repeated");
      names.add((name = string));
    } else if (/[.eE]/.test(token) ? isInteger(name) || !isFinite(+token) : !Number.isSafeInteger(+token)) {
      throw new SyntaxError("a number that readers may differ on");
    }
  }
}

/**
 * @param {any} value
 * @returns {string}
 */
export function canonicalJson(value) {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(",")}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const members = Object.keys(value)
    .sort()
    .map((name) => `${JSON.stringify(name)}:${canonicalJson(value[name])}`);
  return `{${members.join(",")}}`;
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, any>}
 */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
