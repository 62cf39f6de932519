// What the caller can do about a task.

import { h } from "../dom.js";
import { caller, may, now } from "../session.js";
import { actionButton, announce } from "../ui/feedback.js";
import { ask, field, input } from "../ui/forms.js";
import { button } from "../ui/parts.js";
import { localTime } from "../ui/text.js";
import { answerForm } from "./answer.js";
import { hookOf } from "./deliveries.js";
import { scheduleOf } from "./schedules.js";

/**
 * @typedef {import("../api.js").Api} Api
 * @typedef {(action: string, body: object, done: string) => Promise<void>} Act
 */

export const SKIP_EVENT = {
  what: "event",
  consequence:
    "The event is dropped for good, and what waits behind it goes ahead. If it was meant to call an effect off, that effect will now be sent.",
};
const SKIP_CHAIN = { what: "chain", consequence: "Every message of this chain that waits is cancelled." };
const SKIP_RUNS = {
  what: "runs",
  consequence: "The refused runs are listed as passed over. A backfill can still send them.",
};
const SKIP_DELIVERIES = {
  what: "backlog",
  consequence: "Every delivery that the hook keeps for this cause is discarded, and cannot be replayed.",
};

/** @param {Api} api The task's. @returns {Act} */
function actingOn(api) {
  return (action, body, done) =>
    api
      .at(action)
      .post(body)
      .then(() => announce(done));
}

/** Guidance, and the buttons that fit. @param {Task} task @param {Api} api */
export function decision(task, api) {
  if (!may("operate"))
    return h("section.card.decision", h("p", "Acting on a task takes the role ", h("code", "operate"), "."));
  const [act, fits] = [actingOn(api), (/** @type {string} */ action) => task.actions.includes(action)];
  const isMine = task.owner === caller.subject;
  const isHandoff = task.type === "handoff";
  const skipping = task.workflow
    ? SKIP_EVENT
    : hookOf(task)
      ? SKIP_DELIVERIES
      : scheduleOf(task)
        ? SKIP_RUNS
        : SKIP_CHAIN;
  const finishing = [
    fits("approve") && isApprover(task) && approvalButtons(task, act),
    fits("resolve") && resolveButtons(act),
    fits("retry") ? retryButtons(api, fits("skip") && skipping) : fits("skip") && skipButton(act, skipping),
    fits("complete") && (isMine || !isHandoff) && button("Complete…", () => complete(task, act), "primary"),
    fits("accept") && isMine && acceptButtons(task, act),
  ];
  const ownership = [
    fits("assign") &&
      !isMine &&
      actionButton(
        "Assign to me",
        () => act("assign", { owner: caller.subject }, "Assigned to you"),
        isHandoff && !task.owner ? "primary" : "quiet",
      ),
    fits("assign") && button("Assign…", () => assign(act), "quiet"),
    fits("decline") && isMine && actionButton("Decline", () => act("decline", {}, "Declined, and open again"), "quiet"),
  ];
  return h(
    "section.card.decision",
    h("p", guidance(task, isMine)),
    h("div.spread", h("div.cluster.main", finishing), h("div.cluster", ownership)),
  );
}

/** @param {Task} task */
function isApprover({ approvers }) {
  return !approvers || approvers.includes(caller.subject);
}

/** @param {Task} task @param {boolean} isMine */
function guidance(task, isMine) {
  const { type, status, owner, actions } = task;
  if (type === "approval") {
    return isApprover(task)
      ? "You approve exactly this payload, on these facts. If they change first, nothing is sent."
      : `Only ${task.approvers?.join(" or ")} may approve or deny this.`;
  }
  if (type === "handoff") {
    if (!owner) return "Nobody has this yet. Whoever it is assigned to must then accept it.";
    if (!isMine) return status === "accepted" ? `${owner} has accepted this.` : `${owner} has not accepted this yet.`;
    if (status === "accepted") return "You have accepted this. Complete it once it is done.";
    return "This is assigned to you. The workflow promises nothing until you accept.";
  }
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

/** @param {Task} task @param {Act} act */
function approvalButtons({ intent, facts = [] }, act) {
  const deny = () =>
    ask({
      title: "Deny this effect?",
      body: h("p", "It will not be sent. It ends as failed, and a denial cannot be taken back."),
      confirm: "Deny",
      isDangerous: true,
      run: () => act("deny", {}, "Denied"),
    });
  const holds = facts.every(({ changed }) => changed === false);
  return [
    actionButton("Approve", () => act("approve", { intent }, "Approved"), holds ? "primary" : undefined),
    button("Deny…", deny),
  ];
}

/** @param {Act} act */
function resolveButtons(act) {
  /** @param {boolean} applied @param {string} consequence */
  const resolve = (applied, consequence) => () =>
    ask({
      title: applied ? "The provider applied it?" : "The provider did not apply it?",
      body: h("p", consequence),
      confirm: applied ? "Record as applied" : "Record as not applied",
      isDangerous: !applied,
      run: () => act("resolve", { applied }, applied ? "Recorded as applied" : "Recorded as not applied"),
    });
  return [
    button("It was applied…", resolve(true, "The effect ends as succeeded, and is never sent again.")),
    button(
      "It was not applied…",
      resolve(
        false,
        "The effect goes back to the gate, and may be sent again. If it was applied after all, it would then happen twice.",
      ),
    ),
  ];
}

/** @param {Api} api The task's. @param {typeof SKIP_EVENT | false} skipping What skipping does, if it fits. */
export function retryButtons(api, skipping) {
  const act = actingOn(api);
  return [
    actionButton("Retry", () => act("retry", {}, "Trying again"), "primary"),
    skipping && skipButton(act, skipping),
  ];
}

/** @param {Act} act @param {typeof SKIP_EVENT} skipping */
function skipButton(act, { what, consequence }) {
  return button("Skip…", () =>
    ask({
      title: `Skip this ${what}?`,
      body: h("p", consequence),
      confirm: `Skip the ${what}`,
      isDangerous: true,
      run: () => act("skip", {}, "Skipped"),
    }),
  );
}

/** @param {Task} task @param {Act} act */
function acceptButtons({ type, requested_at }, act) {
  const isPast = requested_at !== null && Date.parse(requested_at) < now();
  const chooseTime = () =>
    ask({
      title: "Accept for when?",
      body: field(
        "Time",
        input("at", { type: "datetime-local" }),
        `In ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`,
      ),
      confirm: "Accept",
      run: (entered) => act("accept", { at: new Date(entered.text("at")).toISOString() }, "Accepted"),
    });
  const accept = () => act("accept", {}, "Accepted");
  if (type !== "handoff") return actionButton("Accept", accept, "quiet");
  if (isPast) return button("Accept for a later time…", chooseTime, "primary");
  return [
    actionButton(requested_at ? `Accept for ${localTime(requested_at)}` : "Accept", accept, "primary"),
    button(requested_at ? "Another time…" : "Accept for a time…", chooseTime),
  ];
}

/** @param {Act} act */
function assign(act) {
  ask({
    title: "Assign this task",
    body: field("Assignee", input("owner"), "The subject of their token, as in dana."),
    confirm: "Assign",
    run: (entered) => act("assign", { owner: entered.text("owner").trim() }, "Assigned"),
  });
}

/** @param {Task} task @param {Act} act */
function complete(task, act) {
  const { body, read } = answerForm(task.answer_schema);
  ask({
    title: "Complete this task",
    body,
    confirm: "Complete",
    run: async (entered) => act("complete", { answer: read(entered) ?? null }, "Completed"),
  });
}
