// An instance's effects, each with the answer to "was it sent, and if not, why?"

import { fill, h } from "../dom.js";
import { to } from "../place.js";
import { failure } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { card, empty, none, properties, statusBadge, toneOf } from "../ui/parts.js";
import { counted, moment, relative, sentence } from "../ui/text.js";
import { code, reads } from "../ui/values.js";
import { childLink } from "./links.js";

const MOST_UNFOLDED = 4;
export const ENDINGS = ["succeeded", "failed", "stale", "cancelled"];

/** @typedef {import("../api.js").Api} Api */

/** Open effects and the newest others are in view, and the rest are folded. @param {List<Effect>} effects @param {Api} api @param {(label?: string) => Child} more */
export function effectsCard({ items, next }, api, more) {
  if (!items.length) {
    const why = "The workflow has not asked for anything to be sent. The timeline shows what it read and decided.";
    return card("Effects", empty("connectors", "No effect has been declared", why));
  }
  const isInView = (/** @type {Effect} */ effect) =>
    items.indexOf(effect) < MOST_UNFOLDED || !ENDINGS.includes(effect.status);
  const rows = (/** @type {Effect[]} */ some) =>
    h(
      "ul.rows",
      some.map((effect) => effectRow(effect, api)),
    );
  const folded = items.filter((effect) => !isInView(effect));
  return card("Effects", [
    rows(items.filter(isInView)),
    folded.length > 0 &&
      h(
        "details.fold",
        { "data-key": "earlier" },
        h("summary", counted(folded.length, "earlier effect")),
        rows(folded),
      ),
    next && more(),
  ]);
}

/** @param {Effect} effect @param {Api} api */
export function effectRow(effect, api) {
  const { id, kind, label, connector, status, attempts, due_at, task } = effect;
  const [tone, inside] = [toneOf(status), h("div")];
  const open = async () => {
    if (!inside.hasChildNodes()) fill(inside, await api.at("effects", id).get().then(particulars, failure));
  };
  const isScheduled = due_at && status === "pending" && !task;
  return h(
    "li",
    h(`div.medallion.${tone}`, icon(tone)),
    h(
      "div.row-body",
      h("div.spread", h("h3", kind, " ", h("span.muted", label)), statusBadge(status)),
      h("p.explanation", sentence(effect.explanation)),
      h(
        "div.meta",
        h("span", `on ${connector}`),
        effect.run > 1 && h("span", `run ${effect.run}`),
        effect.group && h("span", `in the group ${effect.group}`),
        h("span", counted(attempts, "attempt")),
        h("span", "declared ", moment(effect.declared_at)),
        isScheduled && h("span", "next look ", relative(due_at)),
      ),
      effect.child && childLink(effect.child),
      h("details", { "data-key": id, toggle: open }, h("summary", "Payload and evidence"), inside),
      task && h("div.cluster", h("a.button", { href: to(["tasks", task]) }, "Open the task")),
    ),
  );
}

/** @param {Effect} effect */
function particulars({ id, revision, evidence, approval, payload, response }) {
  return properties([
    ["Id", h("span.id", id)],
    ["Revision", revision],
    ["Evidence", evidence.length ? reads(evidence) : none("It rests on no facts.")],
    ["Approval", approval && [`By ${approval.by} at `, moment(approval.at), ", until ", moment(approval.expires_at)]],
    ["Payload", payload === undefined ? none("Not kept once the effect has ended.") : code(payload)],
    ["Response", response !== null && code(response)],
  ]);
}
