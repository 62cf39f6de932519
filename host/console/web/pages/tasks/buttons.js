// A button for each action on one task. Each acts only on the task as it is shown.

import { h } from "../../dom.js";
import { caller, now } from "../../session.js";
import { askToChange } from "../../ui/conflict.js";
import { actionButton } from "../../ui/feedback.js";
import { field, timeInput } from "../../ui/forms.js";
import { shortcut } from "../../ui/keys.js";
import { button } from "../../ui/parts.js";
import { localTime } from "../../ui/text.js";
import { answerForm } from "./answer.js";
import { assigneeField, denialField, readAssignee, readDenial, skipping } from "./fields.js";
import { announceResult, perform, tasksApi } from "./perform.js";

/**
 * @typedef {import("./perform.js").Request} Request
 * @typedef {import("../../ui/forms.js").Entered} Entered
 * @typedef {import("../../ui/forms.js").Question & {read?: (entered: Entered) => Request["body"]}} Question
 */

export class Buttons {
  /** @param {Task} task @param {(action: TaskActionName, after: Task) => Promise<void>} [moveOn] Follows each action. */
  constructor(task, moveOn) {
    this.task = task;
    this.moveOn = moveOn;
  }

  approve() {
    const { intent, facts = [] } = this.task;
    const look = facts.every(({ changed }) => changed === false) ? "primary" : "";
    return shortcut("a", this.acting("Approve", { action: "approve", body: { intent } }, look));
  }

  recheck() {
    return this.acting("Send it back to the workflow", { action: "recheck" }, "primary");
  }

  deny() {
    const question = () => ({
      title: "Deny this effect?",
      body: [h("p", "It will not be sent. It ends as failed, and a denial cannot be taken back."), denialField()],
      confirm: "Deny",
      isDangerous: true,
      read: readDenial,
    });
    return shortcut("d", this.asking("Deny…", "deny", question));
  }

  /** @param {boolean} applied */
  resolve(applied) {
    const verdict = applied ? "applied" : "not applied";
    const consequence = applied
      ? "The effect ends as succeeded, and is never sent again."
      : "The effect goes back to the gate, and may be sent again. If it was applied after all, it would then happen twice.";
    return this.asking(`It was ${verdict}…`, "resolve", () => ({
      title: applied ? "The provider applied it?" : "The provider did not apply it?",
      body: h("p", consequence),
      confirm: `Record as ${verdict}`,
      isDangerous: !applied,
      read: () => ({ applied }),
    }));
  }

  retry() {
    return shortcut("r", this.acting("Retry", { action: "retry" }, "primary"));
  }

  skip() {
    const { what, consequence } = skipping(this.task);
    const question = () => ({
      title: `Skip this ${what}?`,
      body: h("p", consequence),
      confirm: `Skip the ${what}`,
      isDangerous: true,
    });
    return shortcut("s", this.asking("Skip…", "skip", question));
  }

  accept() {
    const { type, requested_at } = this.task;
    /** @returns {Question} */
    const when = () => ({
      title: "Accept for when?",
      body: field("Time", timeInput("at"), `In ${Intl.DateTimeFormat().resolvedOptions().timeZone}.`),
      confirm: "Accept",
      read: (entered) => ({ at: entered.time("at") }),
    });
    if (type !== "handoff") return this.acting("Accept", { action: "accept" }, "quiet");
    if (requested_at && Date.parse(requested_at) < now()) {
      return shortcut("a", this.asking("Accept for a later time…", "accept", when, "primary"));
    }
    const label = requested_at ? `Accept for ${localTime(requested_at)}` : "Accept";
    return [
      shortcut("a", this.acting(label, { action: "accept" }, "primary")),
      this.asking(requested_at ? "Another time…" : "Accept for a time…", "accept", when),
    ];
  }

  complete() {
    /** @returns {Question} */
    const question = () => {
      const { body, read } = answerForm(this.task.answer_schema);
      return {
        title: "Complete this task",
        body,
        confirm: "Complete",
        read: (entered) => ({ answer: read(entered) ?? null }),
      };
    };
    return shortcut("c", this.asking("Complete…", "complete", question, "primary"));
  }

  assignToMe() {
    const look = this.task.type === "handoff" && !this.task.owner ? "primary" : "quiet";
    return shortcut("m", this.acting("Assign to me", { action: "assign", body: { owner: caller.subject } }, look));
  }

  assign() {
    const { status, owner } = this.task;
    const question = () => ({
      title: "Assign this task",
      body: [status === "accepted" && h("p", `This takes it from ${owner}, who has accepted it.`), assigneeField()],
      confirm: "Assign",
      read: readAssignee,
    });
    return shortcut("o", this.asking("Assign…", "assign", question, "quiet"));
  }

  decline() {
    return this.acting("Decline", { action: "decline" }, "quiet");
  }

  /** One that acts at once. @param {string} label @param {Request} request @param {string} [look] */
  acting(label, request, look) {
    return actionButton(label, () => this.act(this.task, request), look);
  }

  /** One that asks first. @param {string} label @param {TaskActionName} action @param {() => Question} question @param {string} [look] */
  asking(label, action, question, look) {
    const open = () => {
      const { read, ...wording } = question();
      askToChange(
        { api: tasksApi().at(this.task.id), seen: this.task, essence },
        { ...wording, run: async (entered, _, current) => this.act(current, { action, body: read?.(entered) }) },
      );
    };
    return button(label, open, look);
  }

  /** @param {Task} seen @param {Request} request */
  async act(seen, request) {
    const after = await perform(seen, request);
    await this.moveOn?.(request.action, after);
    announceResult(request.action, after);
  }
}

/** @param {Task} task */
function essence({ status, owner, at, resolution, approvals }) {
  return { status, assignee: owner, "accepted for": at, resolution, "approved by": approvals.map(({ by }) => by) };
}
