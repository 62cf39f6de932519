// What the caller can do about a task.

import { h } from "../dom.js";
import { caller, may, now } from "../session.js";
import { askToChange } from "../ui/conflict.js";
import { actionButton, announce } from "../ui/feedback.js";
import { field, input, timeInput } from "../ui/forms.js";
import { button } from "../ui/parts.js";
import { localTime } from "../ui/text.js";
import { answerForm } from "./answer.js";
import { hookOf } from "./deliveries.js";
import { scheduleOf } from "./schedules.js";

/**
 * @typedef {import("../api.js").Api} Api
 * @typedef {import("../ui/forms.js").Entered} Entered
 * @typedef {{action: string, done: string}} Action What to post, and what to say afterwards.
 */

const SKIP_EVENT = {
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

/** Makes the buttons for one task. Each acts only on the task as it is shown. */
class Buttons {
  /** @param {Api} api The task's. @param {Task} task */
  constructor(api, task) {
    this.api = api;
    this.task = task;
  }

  /** One that acts at once. @param {string} label @param {Action & {body?: object, look?: string}} what */
  acting(label, { action, done, body, look }) {
    return actionButton(label, () => post(this.api.ifMatch(this.task.etag), action, body, done), look);
  }

  /**
   * One that asks first.
   * @param {string} label
   * @param {Action & {look?: string}} what
   * @param {() => import("../ui/forms.js").Question & {read?: (entered: Entered) => object}} question
   */
  asking(label, { action, done, look }, question) {
    /** @param {Task} task */
    const essence = ({ status, owner, at, resolution }) => ({
      status,
      assignee: owner,
      "accepted for": at,
      resolution,
    });
    const open = () => {
      const { read, ...wording } = question();
      askToChange(
        { api: this.api, seen: this.task, essence },
        { ...wording, run: async (entered, api) => post(api, action, read?.(entered), done) },
      );
    };
    return button(label, open, look);
  }
}

/** @param {Api} api @param {string} action @param {object | undefined} body @param {string} done */
async function post(api, action, body, done) {
  await api.at(action).post(body);
  announce(done);
}

/** Guidance, and the buttons that fit. @param {Task} task @param {Api} api */
export function decision(task, api) {
  if (!may("operate"))
    return h("section.card.decision", h("p", "Acting on a task takes the role ", h("code", "operate"), "."));
  const [buttons, fits] = [new Buttons(api, task), (/** @type {string} */ action) => task.actions.includes(action)];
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
    fits("approve") && isApprover(task) && approvalButtons(task, buttons),
    fits("resolve") && resolveButtons(buttons),
    fits("retry") && retryButton(buttons),
    fits("skip") && skipButton(buttons, skipping),
    fits("complete") && (isMine || !isHandoff) && completeButton(task, buttons),
    fits("accept") && isMine && acceptButtons(task, buttons),
  ];
  const ownership = [
    fits("assign") &&
      !isMine &&
      buttons.acting("Assign to me", {
        action: "assign",
        body: { owner: caller.subject },
        done: "Assigned to you",
        look: isHandoff && !task.owner ? "primary" : "quiet",
      }),
    fits("assign") && assignButton(buttons),
    fits("decline") &&
      isMine &&
      buttons.acting("Decline", { action: "decline", done: "Declined, and open again", look: "quiet" }),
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

/** @param {Task} task @param {Buttons} buttons */
function approvalButtons({ intent, facts = [] }, buttons) {
  const holds = facts.every(({ changed }) => changed === false);
  return [
    buttons.acting("Approve", { action: "approve", body: { intent }, done: "Approved", look: holds ? "primary" : "" }),
    buttons.asking("Deny…", { action: "deny", done: "Denied" }, () => ({
      title: "Deny this effect?",
      body: h("p", "It will not be sent. It ends as failed, and a denial cannot be taken back."),
      confirm: "Deny",
      isDangerous: true,
    })),
  ];
}

/** @param {Buttons} buttons */
function resolveButtons(buttons) {
  /** @param {boolean} applied @param {string} consequence */
  const resolve = (applied, consequence) => {
    const verdict = applied ? "applied" : "not applied";
    return buttons.asking(`It was ${verdict}…`, { action: "resolve", done: `Recorded as ${verdict}` }, () => ({
      title: applied ? "The provider applied it?" : "The provider did not apply it?",
      body: h("p", consequence),
      confirm: `Record as ${verdict}`,
      isDangerous: !applied,
      read: () => ({ applied }),
    }));
  };
  return [
    resolve(true, "The effect ends as succeeded, and is never sent again."),
    resolve(
      false,
      "The effect goes back to the gate, and may be sent again. If it was applied after all, it would then happen twice.",
    ),
  ];
}

/** For the event that holds an instance up. @param {Api} api The task's. @param {Task} task */
export function unblockButtons(api, task) {
  const buttons = new Buttons(api, task);
  return [retryButton(buttons), skipButton(buttons, SKIP_EVENT)];
}

/** @param {Buttons} buttons */
function retryButton(buttons) {
  return buttons.acting("Retry", { action: "retry", done: "Trying again", look: "primary" });
}

/** @param {Buttons} buttons @param {typeof SKIP_EVENT} skipping */
function skipButton(buttons, { what, consequence }) {
  return buttons.asking("Skip…", { action: "skip", done: "Skipped" }, () => ({
    title: `Skip this ${what}?`,
    body: h("p", consequence),
    confirm: `Skip the ${what}`,
    isDangerous: true,
  }));
}

/** @param {Task} task @param {Buttons} buttons */
function acceptButtons({ type, requested_at }, buttons) {
  const accept = { action: "accept", done: "Accepted" };
  const isPast = requested_at !== null && Date.parse(requested_at) < now();
  /** @param {string} label @param {string} [look] */
  const chooseTime = (label, look) =>
    buttons.asking(label, { ...accept, look }, () => ({
      title: "Accept for when?",
      body: field("Time", timeInput("at"), `In ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`),
      confirm: "Accept",
      read: (entered) => ({ at: entered.time("at") }),
    }));
  if (type !== "handoff") return buttons.acting("Accept", { ...accept, look: "quiet" });
  if (isPast) return chooseTime("Accept for a later time…", "primary");
  return [
    buttons.acting(requested_at ? `Accept for ${localTime(requested_at)}` : "Accept", { ...accept, look: "primary" }),
    chooseTime(requested_at ? "Another time…" : "Accept for a time…"),
  ];
}

/** @param {Buttons} buttons */
function assignButton(buttons) {
  return buttons.asking("Assign…", { action: "assign", done: "Assigned", look: "quiet" }, () => ({
    title: "Assign this task",
    body: field("Assignee", input("owner"), "The subject of their token, as in dana."),
    confirm: "Assign",
    read: (entered) => ({ owner: entered.text("owner").trim() }),
  }));
}

/** @param {Task} task @param {Buttons} buttons */
function completeButton(task, buttons) {
  return buttons.asking("Complete…", { action: "complete", done: "Completed", look: "primary" }, () => {
    const { body, read } = answerForm(task.answer_schema);
    return {
      title: "Complete this task",
      body,
      confirm: "Complete",
      read: (entered) => ({ answer: read(entered) ?? null }),
    };
  });
}
