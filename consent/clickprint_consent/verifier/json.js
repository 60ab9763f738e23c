/** Reading JSON as `strict_json.py` does, and writing the canonical JSON of RFC 8785. */

const TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*"?)(\s*:)?|-?\d[\d.eE+-]*|[{}[\]]/g;
const SURROGATE_OR_HUGE_INTEGER = /\\u[dD]|[:,[]-?\d{16}/;
/** As in the Python, whose library goes no deeper. */
const MAX_DEPTH = 254;
const LONE_SURROGATE = /\p{Surrogate}/u;

/**
 * Throws also for a repeated name, half a surrogate pair, or a number that a double cannot hold.
 * @param {string} text
 * @param {(name: string) => boolean} isInteger whether this member must be written as `1`, and not as `1.0`
 * @returns {any}
 */
export function parseJson(text, isInteger = () => false) {
  // A short text that is written back as it came repeats no name, and that is far quicker to see.
  if (text.length < 2 * MAX_DEPTH && !SURROGATE_OR_HUGE_INTEGER.test(text)) {
    const value = JSON.parse(text);
    if (JSON.stringify(value) === text.trim()) return value;
  }
  checkTokens(text, isInteger);
  return JSON.parse(text);
}

/**
 * @param {string} text
 * @param {(name: string) => boolean} isInteger
 */
function checkTokens(text, isInteger) {
  /** @type {Set<string>[]} the names so far in each object or array that is open */
  const objects = [];
  let name = "";
  for (const [token, quoted, colon] of text.matchAll(TOKEN)) {
    if (token === "{" || token === "[") {
      if (objects.push(new Set()) > MAX_DEPTH) throw new SyntaxError("nested too deeply");
    } else if (token === "}" || token === "]") objects.pop();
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
