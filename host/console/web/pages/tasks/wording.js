// How a task is named, and how the outcome of an action on it is told.

import { badge, statusBadge } from "../../ui/parts.js";
import { counted, sentence } from "../../ui/text.js";

/** A handoff's question and an approval's summary are the workflow's own text. @param {Task} task */
export function question(task) {
  return task.type === "handoff" || task.summary ? task.question : sentence(task.question);
}

/** Its instance or, without one, what else it is about. @param {Task} task */
export function subjectOf({ workflow, key, resource }) {
  return workflow ? `${workflow} / ${key}` : (resource ?? "the whole tenant");
}

/** Tells a task from others that ask the same. @param {Task} task */
export function nameOf(task) {
  return task.summary ?? (task.type === "handoff" ? task.question : subjectOf(task));
}

/** A retry finishes its task whether or not it works. @param {Task} task */
export function wasRetried({ type, resolution }) {
  return type === "exception" && Boolean(resolution?.startsWith("retried"));
}

/** @param {Task} task */
export function taskBadges(task) {
  const { overdue, status, approvals, needs, finished_at, denial } = task;
  const isUnderWay = !finished_at && approvals.length > 0;
  return [
    overdue && badge("Overdue", "bad"),
    isUnderWay && badge(`${approvals.length} of ${approvals.length + needs} approvals`, "warn"),
    wasRetried(task) ? badge("Retried") : denial ? badge("Denied", "bad") : statusBadge(status),
  ];
}

/** @param {Task} task */
export function stillNeeded({ needs, approvals }) {
  const noun = approvals.length ? "more approval" : "approval";
  return `${counted(needs, noun)} ${needs === 1 ? "is" : "are"} needed`;
}

/** @type {Record<TaskActionName, string>} */
const DONE = {
  approve: "Approved",
  recheck: "Sent back to the workflow",
  deny: "Denied",
  assign: "Assigned",
  accept: "Accepted",
  decline: "Declined, and open again",
  complete: "Completed",
  resolve: "Recorded",
  retry: "Retried",
  skip: "Skipped",
};

/** @param {TaskActionName} action @param {Task} task As the action has left it. @returns {Outcome} */
export function outcomeOf(action, task) {
  const { retried, owner, finished_at } = task;
  if (retried?.outcome === "failed") return { tone: "bad", title: "It failed again", detail: retried.detail };
  if (retried?.outcome === "worked") return { tone: "good", title: "The retry worked" };
  if (action === "retry") return { tone: "accent", title: "Retried, with no outcome yet", detail: retried?.detail };
  if (action === "approve" && !finished_at) return { tone: "good", title: `Approved, ${task.needs} more needed` };
  return { tone: "good", title: action === "assign" ? `Assigned to ${owner}` : DONE[action] };
}
