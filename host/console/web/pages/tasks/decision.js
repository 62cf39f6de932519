// What the caller can do about a task: guidance, and the buttons that fit.

import { h } from "../../dom.js";
import { caller, may } from "../../session.js";
import { clause } from "../../ui/text.js";
import { hookOf } from "../deliveries.js";
import { scheduleOf } from "../schedules.js";
import { isGroup, someOf } from "./people.js";
import { stillNeeded } from "./wording.js";

/** @param {import("./buttons.js").Buttons} buttons @param {import("./people.js").Groups} groups */
export function decision(buttons, groups) {
  if (!may("operate"))
    return h("section.card.decision", h("p", "Acting on a task takes the role ", h("code", "operate"), "."));
  const { task } = buttons;
  const fits = (/** @type {TaskActionName} */ action) => task.actions.includes(action);
  const isMine = task.owner === caller.subject;
  const isMe = (/** @type {string} */ name) =>
    isGroup(name) ? groups[name]?.includes(caller.subject) : name === caller.subject;
  const isMyGroups = Boolean(task.owner && !isMine && isMe(task.owner));
  // Someone who has approved, or who sent the event, may still deny.
  const mayDeny = !task.cannot_approve || (task.approvers?.some(isMe) ?? true);
  const finishing = [
    fits("approve") && !task.cannot_approve && buttons.approve(),
    fits("approve") && task.facts?.some(({ changed }) => changed) && buttons.recheck(),
    fits("deny") && mayDeny && buttons.deny(),
    fits("resolve") && [buttons.resolve(true), buttons.resolve(false)],
    fits("retry") && buttons.retry(),
    fits("skip") && buttons.skip(),
    fits("complete") && (isMine || task.type !== "handoff") && buttons.complete(),
    fits("accept") && (isMine || isMyGroups) && buttons.accept(),
  ];
  const ownership = [
    fits("assign") && !isMine && buttons.assignToMe(),
    fits("assign") && buttons.assign(),
    fits("decline") && isMine && buttons.decline(),
  ];
  const guidance =
    task.type === "approval"
      ? forApproval(task)
      : h("p", task.type === "handoff" ? forHandoff(task, isMine, isMyGroups) : forException(task));
  return h(
    "section.card.decision",
    guidance,
    h("div.spread", h("div.cluster.main", finishing), h("div.cluster", ownership)),
  );
}

/** @param {Task} task */
function forApproval(task) {
  const { approvals, needs, cannot_approve } = task;
  const soFar = approvals.length > 0 && `Approved so far by ${someOf(approvals.map(({ by }) => by))}. `;
  return [
    (soFar || needs > 1) && h("strong", soFar, `${stillNeeded(task)}.`),
    cannot_approve
      ? h("p", "You cannot approve this: ", clause(cannot_approve), ".")
      : h("p", "You approve exactly this payload, on these facts. If they change first, nothing is sent."),
  ];
}

/** @param {Task} task @param {boolean} isMine @param {boolean} isMyGroups */
function forHandoff({ status, owner }, isMine, isMyGroups) {
  if (!owner) return "Nobody has this yet. Whoever it is assigned to must then accept it.";
  if (isMyGroups) return `This is assigned to ${owner}, which you are in. It becomes yours if you accept.`;
  if (status !== "accepted" && isMine)
    return "This is assigned to you. The workflow promises nothing until you accept.";
  if (status !== "accepted") return `${owner} has not accepted this yet.`;
  if (isMine) return "You have accepted this. Complete it once it is done.";
  return `${owner} has accepted this. If you assign it to someone else, the workflow is told.`;
}

/** @param {Task} task */
function forException(task) {
  const { actions } = task;
  if (task.reason === "restored") return "Events are taken meanwhile. Only the host's operator can release sending.";
  if (scheduleOf(task)) return "Later runs go ahead. Mend the cause and retry to send the refused ones, or skip them.";
  if (hookOf(task) && !actions.includes("retry"))
    return "Replay those that the provider really sent, then skip the rest.";
  if (hookOf(task) && actions.includes("skip"))
    return "Other deliveries go ahead. Mend the cause and retry to replay these, or skip to discard them.";
  if (actions.includes("skip") && !task.workflow)
    return "The chain's messages wait, and nothing else does. Mend the workflow and retry, or skip them.";
  if (actions.includes("skip"))
    return "Later events and every effect of the instance wait behind this event. Mend the cause, then retry.";
  if (actions.includes("resolve"))
    return "The host cannot tell whether the provider did it. Look for the effect's id there, and say what you find.";
  if (actions.includes("retry")) return "The host keeps trying. Once the cause is mended, a retry goes ahead at once.";
  return "This holds nothing up. Put it right outside, then complete the task.";
}
