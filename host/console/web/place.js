// Addresses within the console. They live in the fragment, so a key in one reaches no proxy's log.

/** @returns {Place} */
export function here() {
  const [path, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  const [tenant = "", ...rest] = path.split("/").filter(Boolean).map(decode);
  return { tenant, path: rest, query: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

/** @param {string} segment */
function decode(segment) {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

/**
 * A path and its query, escaped. Empty parameters are left out.
 * @param {string[]} path
 * @param {Query} [query]
 */
export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  const search = String(new URLSearchParams(given.map(([name, value]) => [name, String(value)])));
  return path.map(encodeURIComponent).join("/") + (search && `?${search}`);
}

/**
 * A link to a page of the tenant in view.
 * @param {string[]} path
 * @param {Query} [query]
 */
export function to(path, query) {
  return `#/${address([here().tenant, ...path], query)}`;
}

/** @param {string} workflow @param {string} key */
export function toInstance(workflow, key) {
  return to(["workflows", workflow, "instances", key]);
}

/** @param {string} link */
export function go(link) {
  location.hash = link;
}

/** Leaves the page of what has been deleted, so that Back does not return to it. @param {string} link */
export function leaveFor(link) {
  location.replace(link);
}
