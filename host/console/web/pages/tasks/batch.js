// One action on many tasks. Its dialog shows each task before, and afterwards each that did not go well.

import { fill, h } from "../../dom.js";
import { to } from "../../place.js";
import { caller } from "../../session.js";
import { announceFailure, announceOutcome, Verdict } from "../../ui/feedback.js";
import { form, showDialog } from "../../ui/forms.js";
import { refresh } from "../../ui/live.js";
import { badge, button, none } from "../../ui/parts.js";
import { counted, sentence } from "../../ui/text.js";
import { fields } from "../../ui/values.js";
import { assigneeField, denialField, readAssignee, readDenial, skipping } from "./fields.js";
import { perform, tasksApi } from "./perform.js";
import { outcomeOf, question, subjectOf } from "./wording.js";

const AT_ONCE = 4;
const MOST_RETRIED = 1000;

/**
 * @typedef {object} Batch
 * @property {TaskActionName} action
 * @property {string} verb
 * @property {string} done
 * @property {string} key Its keyboard shortcut.
 * @property {(task: Task) => boolean} fits
 * @property {string} [consequence]
 * @property {boolean} [isDangerous]
 * @property {() => Child} [field]
 * @property {(entered: import("../../ui/forms.js").Entered, task: Task) => Record<string, unknown>} [read]
 * @property {(task: Task) => string | undefined} [objection] Why a task is left out, once it has been read in full.
 * @property {(task: Task) => Child} [particulars]
 */

/** @param {TaskActionName} action @returns {(task: Task) => boolean} */
const allows = (action) => (task) => task.actions.includes(action);

/** @type {Batch} */
const RETRY = {
  action: "retry",
  verb: "Retry",
  done: "Retried",
  key: "r",
  fits: allows("retry"),
  consequence: "Each is tried once more. Nothing is skipped.",
};

/** @type {Batch[]} */
export const BATCHES = [
  {
    action: "approve",
    verb: "Approve",
    done: "Approved",
    key: "a",
    fits: allows("approve"),
    consequence: "You approve exactly these payloads. Their facts are as the workflows saw them.",
    read: (_, { intent }) => ({ intent }),
    objection: objectionToApproving,
    particulars: ({ payload }) => fields(payload),
  },
  {
    action: "deny",
    verb: "Deny",
    done: "Denied",
    key: "d",
    fits: allows("deny"),
    consequence: "None of these will be sent, and a denial cannot be taken back.",
    isDangerous: true,
    field: denialField,
    read: readDenial,
  },
  RETRY,
  {
    action: "skip",
    verb: "Skip",
    done: "Skipped",
    key: "s",
    fits: allows("skip"),
    isDangerous: true,
    particulars: (task) => h("p", skipping(task).consequence),
  },
  {
    action: "complete",
    verb: "Complete",
    done: "Completed",
    key: "c",
    // A handoff has an answer of its own.
    fits: (task) => task.type === "exception" && task.actions.includes("complete"),
    consequence: "These only report something. Complete them once it has been put right.",
  },
  {
    action: "assign",
    verb: "Assign",
    done: "Assigned",
    key: "o",
    fits: allows("assign"),
    field: () => assigneeField(caller.subject),
    read: readAssignee,
  },
];

/** @param {Task} task */
function objectionToApproving({ finished_at, resolution, cannot_approve, facts = [] }) {
  const doubtful = facts.find(({ changed }) => changed !== false);
  if (finished_at) return `it has finished: ${resolution}`;
  if (cannot_approve) return cannot_approve;
  return doubtful && `${doubtful.source}/${doubtful.key} ${doubtful.error ? "cannot be read" : "has changed"}`;
}

/** @param {Query} filters The list's. */
export async function retryAll(filters) {
  try {
    /** @type {List<Task>} */
    const { items, next } = await tasksApi().list(filters, MOST_RETRIED);
    const rest = next ? ` These are the first ${counted(MOST_RETRIED, "task")}. A job can retry any number.` : "";
    askForBatch({ ...RETRY, consequence: RETRY.consequence + rest }, items);
  } catch (error) {
    announceFailure(error);
  }
}

/** @param {Batch} batch @param {Task[]} tasks @param {(task: Task) => void} [onDone] Told of each that went well. */
export function askForBatch(batch, tasks, onDone) {
  showDialog(`${batch.verb} ${tasks.length === 1 ? "this task" : "these tasks"}?`, (close) => {
    const content = h(
      "div.stack.review",
      { tabindex: -1, autofocus: true },
      none("Reading the facts…"),
      h("footer", button("Cancel", close)),
    );
    /** The focus starts at the top, so that no key confirms what has not been shown. @param {Child} next */
    const show = (next) => {
      fill(content, next);
      content.focus({ preventScroll: true });
      content.closest("dialog")?.scrollTo(0, 0);
    };
    /** @param {import("../../ui/forms.js").Entered} entered @param {Task[]} ready */
    const run = async (entered, ready) => {
      let unmet = 0;
      const note = (/** @type {Task} */ after) => {
        if (batch.action === "approve" && !after.finished_at) unmet += 1;
        onDone?.(after);
      };
      const rows = await inTurns(ready, (task) => attempt(batch, task, entered, note));
      const troubled = rows.filter((row) => row !== null);
      await refresh();
      const done = `${batch.done} ${counted(ready.length - troubled.length, "task")}`;
      if (troubled.length === 0) {
        close();
        return announceOutcome({
          tone: "good",
          title: done,
          detail: unmet ? `${unmet} must be approved by others too` : null,
        });
      }
      const title = `${troubled.length} of ${counted(ready.length, "task")} ${troubled.length === 1 ? "needs" : "need"} another look`;
      if (!content.isConnected) return announceOutcome({ tone: "bad", title });
      show([h("strong", title), rowList(troubled), h("footer", button("Close", close))]);
    };
    inTurns(tasks, (task) => examine(batch, task)).then((examined) => show(review(batch, examined, run, close)));
    return content;
  });
}

/** @typedef {{task: Task, objection?: string}} Examined */

/** @param {Batch} batch @param {Task} listed @returns {Promise<Examined>} */
async function examine({ fits, verb, objection }, listed) {
  if (!fits(listed)) return { task: listed, objection: `"${verb}" does not fit this ${listed.type}` };
  if (!objection) return { task: listed };
  return tasksApi()
    .at(listed.id)
    .get()
    .then(
      (task) => ({ task, objection: objection(task) }),
      (error) => ({ task: listed, objection: error.message }),
    );
}

/**
 * @param {Batch} batch
 * @param {Examined[]} examined
 * @param {(entered: import("../../ui/forms.js").Entered, ready: Task[]) => Promise<void>} run
 * @param {() => void} close
 */
function review({ verb, consequence, isDangerous, field, particulars }, examined, run, close) {
  const ready = examined.filter(({ objection }) => !objection).map(({ task }) => task);
  const leftOut = examined.flatMap(({ task, objection }) =>
    objection ? row(task, { tone: "warn", title: "Left out", detail: objection }) : [],
  );
  const rows = rowList([ready.map((task) => row(task, null, particulars?.(task))), leftOut]);
  if (ready.length === 0) return [h("p", "This fits none of them."), rows, h("footer", button("Close", close))];
  const confirm = h(`button.button.${isDangerous ? "danger" : "primary"}`, `${verb} ${counted(ready.length, "task")}`);
  const body = [consequence && h("p", consequence), rows, field?.()];
  return form(body, [button("Cancel", close), confirm], (entered) => run(entered, ready));
}

/**
 * Gives a row that says what went wrong, or else null.
 * @param {Batch} batch
 * @param {Task} task
 * @param {import("../../ui/forms.js").Entered} entered
 * @param {(after: Task) => void} onDone
 */
async function attempt({ action, read }, task, entered, onDone) {
  try {
    const after = await perform(task, { action, body: read?.(entered, task) });
    const outcome = outcomeOf(action, after);
    if (outcome.tone !== "good") return row({ ...task, id: after.replaced_by ?? task.id }, outcome);
    onDone(after);
    return null;
  } catch (error) {
    const { message } = /** @type {Error} */ (error);
    const { tone, title } = error instanceof Verdict ? error : { tone: /** @type {Tone} */ ("bad"), title: "Refused" };
    return row(task, { tone, title, detail: message });
  }
}

/** @param {Child} rows */
function rowList(rows) {
  return h("ul.batch", rows);
}

/** @param {Task} task @param {Outcome | null} outcome @param {Child} [particulars] */
function row(task, outcome, particulars) {
  // Only those that are to be looked at are links, so that Tab leads straight to the buttons.
  const title = outcome ? h("a", { href: to(["tasks", task.id]) }, question(task)) : question(task);
  return h(
    "li",
    h("div.spread", h("span.medium", title), outcome && badge(outcome.title, outcome.tone)),
    h("div.meta", h("span", subjectOf(task)), task.connector && h("span", `${task.kind} on ${task.connector}`)),
    outcome?.detail && h("p", sentence(outcome.detail)),
    particulars,
  );
}

/**
 * Like `map`, with only a few at work at a time.
 * @template T, R
 * @param {T[]} items
 * @param {(item: T) => Promise<R>} work
 */
async function inTurns(items, work) {
  /** @type {R[]} */
  const results = [];
  const waiting = items.entries();
  const worker = async () => {
    for (const [index, item] of waiting) results[index] = await work(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, worker));
  return results;
}
