// JSON whose numbers keep every digit. `JSON.parse` alone would round an amount or an id past 2^53.

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const STRING_OR_BRACE = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]/g;
/** Marks a number while it passes through the parser as a string. No data can guess it. */
const MARK = `${crypto.getRandomValues(new Uint32Array(4)).join("")}:`;

/** A number that JavaScript would not write back as it was read. */
class Exact {
  /** @param {string} digits */
  constructor(digits) {
    this.digits = digits;
  }

  toString() {
    return this.digits;
  }
}

/** @param {string} text */
export function parse(text) {
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    token.startsWith('"') || String(Number(token)) === token ? token : `"${MARK}${token}"`,
  );
  return JSON.parse(marked, (_, value) =>
    typeof value === "string" && value.startsWith(MARK) ? new Exact(value.slice(MARK.length)) : value,
  );
}

/**
 * Parses what a person typed.
 * @param {string} text
 * @returns {unknown}
 */
export function parseTyped(text) {
  try {
    // First as it is, so that an error's position is true and a malformed number is one.
    JSON.parse(text);
  } catch (error) {
    throw new Error(`That is not JSON. Text needs double quotes around it. ${/** @type {Error} */ (error).message}`);
  }
  refuseRepeatedMembers(text);
  return parse(text);
}

/** A parser would keep the last one, and drop the others without a word. @param {string} text Valid JSON. */
function refuseRepeatedMembers(text) {
  /** The names so far in each object that is open. @type {Set<string>[]} */
  const objects = [];
  for (const { 0: token, 1: quoted, 2: colon, index } of text.matchAll(STRING_OR_BRACE)) {
    if (token === "{") objects.push(new Set());
    else if (token === "}") objects.pop();
    else if (colon) {
      const [names, name] = [objects[objects.length - 1], JSON.parse(quoted)];
      if (names.has(name)) {
        const line = text.slice(0, index).split("\n").length;
        throw new Error(`The member ${quoted} is named twice, the second time on line ${line}. Keep one of them.`);
      }
      names.add(name);
    }
  }
}

/** @param {unknown} value @param {number} [indent] */
export function stringify(value, indent) {
  const marked = JSON.stringify(value, (_, each) => (each instanceof Exact ? MARK + each.digits : each), indent);
  return marked.replace(new RegExp(`"${MARK}([^"]+)"`, "g"), "$1");
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, unknown>}
 */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof Exact);
}
