// What an approval covers, who may give it, and who has.

import { h } from "../../dom.js";
import { badge, card, chip, none, padded, properties } from "../../ui/parts.js";
import { moment } from "../../ui/text.js";
import { code, fields } from "../../ui/values.js";
import { named, someOf } from "./people.js";

/** The title is the workflow's wording. This is the host's own account, and is never folded away. @param {Task} task */
export function sendingCard({ finished_at, kind, connector, payload }) {
  const destination = connector && h("p", "The effect ", chip(kind ?? ""), " on the connector ", chip(connector));
  const content =
    payload === undefined
      ? none("The payload is not kept once the effect has ended.")
      : [fields(payload), h("details", { "data-key": "payload" }, h("summary", "As JSON"), code(payload))];
  return card(
    finished_at ? "What was to be sent" : "What would be sent",
    padded(h("div.stack.tight", destination, content)),
  );
}

/** @param {Task} task @param {import("./people.js").Groups} groups */
export function approvalsCard({ rules, approvers, approvals, eligible, finished_at }, groups) {
  const given = approvals.map(({ by, at, expires_at }) =>
    h(
      "div",
      h("span.medium", by),
      " ",
      none("at "),
      moment(at),
      !finished_at && h("div.meta", "valid until ", moment(expires_at)),
    ),
  );
  const rows = properties([
    ["Approved by", given.length ? h("div.stack.tight", given) : !finished_at && none("Nobody yet")],
    ["Can still approve", !finished_at && eligible && (someOf(eligible) || none("Nobody"))],
  ]);
  // Whoever meets a stricter rule also meets one that asks for any one person.
  const strict = rules.filter((each) => each.approvers || each.needs > 1);
  const shown = strict.length > 0 || finished_at ? strict : [{ needs: 1, approvers, given: 0 }];
  const listed = shown.map((each) => rule({ ...each, approvers: each.approvers ?? approvers }, groups));
  const parts = rows.hasChildNodes() ? [...listed, h("div.rule", rows)] : listed;
  return parts.length > 0 && card("Approvals", parts);
}

/** @param {RuleProgress} progress @param {import("./people.js").Groups} groups */
function rule({ needs, approvers, given }, groups) {
  return h(
    "div.rule",
    h(
      "div.spread",
      h("h3", needs === 1 ? "One person" : `${needs} different people`),
      badge(`${Math.min(given, needs)} of ${needs}`, given >= needs ? "good" : "plain"),
    ),
    approvers?.map((name) => named(name, groups)) ?? none("Any operator"),
  );
}
