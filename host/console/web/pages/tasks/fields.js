// What an action asks and warns of, alike for one task and for many.

import { fill, h } from "../../dom.js";
import { field, input } from "../../ui/forms.js";
import { hookOf } from "../deliveries.js";
import { scheduleOf } from "../schedules.js";
import { groupsOf, listPeople } from "./people.js";

/** @typedef {import("../../ui/forms.js").Entered} Entered */

/** It suggests the tenant's groups and people. @param {string} [value] */
export function assigneeField(value) {
  const suggestions = h("datalist", { id: "assignees" });
  listPeople().then((people) => {
    if (!people) return;
    const groups = [...groupsOf(people)].map(([value, members]) => ({ value, label: members.join(", ") }));
    const persons = people.map(({ subject, email }) => ({ value: subject, label: email }));
    fill(
      suggestions,
      [...groups, ...persons].map((option) => h("option", option)),
    );
  });
  const hint = "A person, as in dana, or a group, as in group:finance.";
  return [field("Assignee", input("owner", { list: suggestions.id, value }), hint), suggestions];
}

/** @param {Entered} entered */
export function readAssignee(entered) {
  return { owner: entered.text("owner").trim() };
}

export function denialField() {
  const reason = input("reason", { required: false, spellcheck: "true" });
  return field("Reason", reason, "Optional. The workflow gets it, and others will see it.");
}

/** @param {Entered} entered */
export function readDenial(entered) {
  return { reason: entered.reason() };
}

/** What skipping drops. @param {Task} task */
export function skipping(task) {
  if (task.workflow) {
    const consequence =
      "The event is dropped for good, and what waits behind it goes ahead. If it was meant to call an effect off, that effect will now be sent.";
    return { what: "event", consequence };
  }
  if (hookOf(task)) {
    const consequence = "Every delivery that the hook keeps for this cause is discarded, and cannot be replayed.";
    return { what: "backlog", consequence };
  }
  if (scheduleOf(task)) {
    return { what: "runs", consequence: "The refused runs are listed as passed over. A backfill can still send them." };
  }
  return { what: "chain", consequence: "Every message of this chain that waits is cancelled." };
}
