// Changes that must not overwrite someone else's. Each sends the entity tag of what the person was shown.

import { hasStatus } from "../api.js";
import { h } from "../dom.js";
import { isObject, stringify } from "../json.js";
import { announce, Caution } from "./feedback.js";
import { ask, checkbox } from "./forms.js";
import { none } from "./parts.js";

const MOST_DIFFERENCES = 20;
const LONGEST_VALUE = 600;

/**
 * @typedef {import("../api.js").Api} Api
 * @typedef {import("./forms.js").Entered} Entered
 * @typedef {{path: string[], before: unknown, after: unknown}} Difference
 */

/**
 * @template T
 * @typedef {object} Target
 * @property {Api} api The resource's.
 * @property {T} seen The resource as the person was shown it.
 * @property {(resource: T) => object} essence The members whose changes they are told of.
 * @property {boolean} [takesAnyVersion] Going ahead then asks only that it exists, since it may never stand still.
 * @property {string} [consent] Says what going ahead does to such changes.
 */

/**
 * Like `ask`, but `run` gets an API that sends `If-Match`, and the resource that has that tag. After a 412 the dialog
 * shows what has changed, and the person can go ahead on the resource as it is then.
 * @template {{etag: string}} T
 * @param {Target<T>} target
 * @param {import("./forms.js").Question & {run: (entered: Entered, api: Api, current: T) => Promise<unknown>}} question
 */
export function askToChange(
  { api, seen, essence, takesAnyVersion, consent = "Go ahead even so" },
  { run, ...question },
) {
  let [current, latest] = [seen, seen];
  /** @param {Entered} entered */
  const attempt = async (entered) => {
    if (entered.has("overrule")) current = takesAnyVersion ? { ...latest, etag: "*" } : latest;
    try {
      await run(entered, api.ifMatch(current.etag), current);
    } catch (error) {
      if (!hasStatus(error, 412)) throw error;
      latest = await api.get().catch(explainDeletion);
      const changes = differences(essence(current), essence(latest), []);
      throw new Caution("This has changed since you opened it", describe(changes), checkbox("overrule", consent));
    }
  };
  ask({ ...question, run: attempt });
}

/**
 * @template {{etag: string}} T
 * @param {Target<T>} target
 * @param {{title: string, loss: Child, verb?: string, done?: string, afterwards?: () => void}} question
 */
export function askToDelete(target, { title, loss, verb = "Delete", done = "Deleted", afterwards }) {
  const run = async (/** @type {Entered} */ _, /** @type {Api} */ api) => {
    await api.delete();
    afterwards?.();
    announce(done);
  };
  askToChange(
    { ...target, consent: `${verb} it even so` },
    { title, body: h("p", loss), confirm: verb, isDangerous: true, run },
  );
}

/** @param {unknown} error @returns {never} */
function explainDeletion(error) {
  if (!hasStatus(error, 404)) throw error;
  throw new Caution("This has been deleted since you opened it", h("p", "Nothing was done."));
}

/** @param {unknown} before @param {unknown} after @param {string[]} path @returns {Difference[]} */
function differences(before, after, path) {
  if (isObject(before) && isObject(after)) {
    const [old, next] = [before, after].map((object) => new Map(Object.entries(object)));
    const names = new Set([...old.keys(), ...next.keys()]);
    return [...names].flatMap((name) => differences(old.get(name), next.get(name), [...path, name]));
  }
  return stringify([before, before === undefined]) === stringify([after, after === undefined])
    ? []
    : [{ path, before, after }];
}

/** @param {Difference[]} changes */
function describe(changes) {
  const rows = changes
    .slice(0, MOST_DIFFERENCES)
    .map(({ path, before, after }) =>
      h(
        "li",
        h("span.medium", path.join(" › ")),
        " ",
        none(before === undefined ? "was added" : after === undefined ? "was removed" : "was changed"),
        before !== undefined && h("del", brief(before)),
        after !== undefined && h("ins", brief(after)),
      ),
    );
  return [
    h("p", "Nothing was done, and what you entered is still here."),
    rows.length > 0 && h("ul.changes", rows),
    changes.length > rows.length && h("p.muted", `And ${changes.length - rows.length} more.`),
  ];
}

/** @param {unknown} value */
function brief(value) {
  const text = stringify(value);
  return text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
}
