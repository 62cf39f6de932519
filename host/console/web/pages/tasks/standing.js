// What a person must know about a task before all else: how it ended, or what speaks against it.

import { h } from "../../dom.js";
import { to } from "../../place.js";
import { callout } from "../../ui/parts.js";
import { moment, sentence } from "../../ui/text.js";
import { question, wasRetried } from "./wording.js";

/** @typedef {import("./queue.js").Queue} Queue */

/** What became of an approved effect, by its status. Any other has not been sent yet. @type {Record<string, [Tone, string]>} */
const SENDING = {
  succeeded: ["good", "It was then sent"],
  failed: ["bad", "It then failed"],
  stale: ["warn", "It was not sent"],
  cancelled: ["warn", "It was not sent"],
  unknown: ["warn", "It is not known whether it was sent"],
  needs_human: ["warn", "It is not known whether it was sent"],
};

/** @param {Task} task @param {Task | undefined} heir The task that has replaced it. @param {Queue} queue */
export function standing(task, heir, queue) {
  return task.finished_at ? ending(task, heir, queue) : warnings(task);
}

/** @param {Task} task */
function wasApproved({ type, status, denial, resolution }) {
  return type === "approval" && status === "completed" && !denial && !resolution?.startsWith("denied");
}

/** @param {Task} task @param {Task | undefined} heir @param {Queue} queue */
function ending(task, heir, queue) {
  const resolution = h("p", task.denial ? ["Denied by ", h("code", task.denial.by)] : sentence(task.resolution ?? ""));
  const noun = task.type === "approval" ? "approval" : "task";
  const link =
    heir &&
    h(
      "a.button",
      { href: to(["tasks", heir.id]), click: () => queue.replace(task.id, heir.id) },
      `Open the new ${noun}`,
    );
  if (wasRetried(task)) {
    if (!heir)
      return callout(
        "plain",
        "This was retried",
        resolution,
        h("p", sentence(task.effect_detail ?? "if the cause remains, a new task opens.")),
      );
    return callout(
      "bad",
      "This was retried, and failed again",
      resolution,
      h("p", question(heir)),
      h("div.cluster", link),
    );
  }
  const isDone = task.status === "completed";
  return [
    callout(
      task.denial ? "plain" : isDone ? "good" : "warn",
      isDone ? "This task is done" : "This task was withdrawn",
      resolution,
      task.denial?.reason && h("p.verbatim", "The reason: ", task.denial.reason),
    ),
    wasApproved(task) && sending(task),
    heir && callout("accent", `A new ${noun} has replaced this one`, h("p", question(heir)), h("div.cluster", link)),
  ];
}

/** @param {Task} task */
function sending({ effect_status, effect_detail }) {
  if (!effect_status) return null;
  const [tone, title] = SENDING[effect_status] ?? ["accent", "It has not been sent yet"];
  return callout(tone, title, effect_detail && h("p", sentence(effect_detail)));
}

/** @param {Task} task */
function warnings(task) {
  const { type, overdue, note, facts = [] } = task;
  const names = (/** @type {Fact[]} */ some) =>
    [...new Set(some.map(({ source, key }) => `${source}/${key}`))].join(", ");
  const [changed, unread] = [facts.filter((each) => each.changed), facts.filter((each) => each.error)];
  const consequence =
    type === "approval"
      ? "This cannot be approved. Send it back, and the workflow decides again."
      : "Check that the task still makes sense.";
  return [
    changed.length > 0 &&
      callout(
        "bad",
        "The facts have changed",
        h("p", `The workflow saw other values or another version of ${names(changed)}. ${consequence}`),
      ),
    unread.length > 0 &&
      callout(
        "warn",
        "Some facts cannot be read",
        h("p", `No answer from ${names(unread)}.`, type === "approval" && " It cannot be approved until there is one."),
      ),
    overdue && lateness(task),
    note && callout("plain", null, h("p", sentence(note))),
  ];
}

/** @param {Task} task */
function lateness({ status, owner, at, accept_by }) {
  if (status === "accepted" && at) {
    const what = h("p", `${owner} accepted it for `, moment(at), ". It can still be completed, or assigned again.");
    return callout("warn", "This has not been completed in time", what);
  }
  const what = accept_by && h("p", "It was due by ", moment(accept_by), ", and can still be accepted.");
  return callout("warn", "Nobody has accepted this in time", what);
}
