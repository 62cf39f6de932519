// An instance's effects, each with the answer to "was it sent, and if not, why?"

import { fill, h } from "../dom.js";
import { to } from "../place.js";
import { may } from "../session.js";
import { announce, failure } from "../ui/feedback.js";
import { ask } from "../ui/forms.js";
import { icon } from "../ui/icons.js";
import { button, card, empty, none, properties, statusBadge, toneOf } from "../ui/parts.js";
import { counted, moment, relative, sentence } from "../ui/text.js";
import { code, reads } from "../ui/values.js";
import { childLink } from "./links.js";

const MOST_UNFOLDED = 4;
export const ENDINGS = ["succeeded", "failed", "stale", "cancelled"];

/** @typedef {import("../api.js").Api} Api */

/**
 * Joins two lists, since an open effect may be behind any number that have ended.
 * @param {List<Effect>} open
 * @param {List<Effect>} any
 * @returns {List<Effect>}
 */
export function openFirst(open, any) {
  const listed = new Set(open.items.map(({ id }) => id));
  return { items: [...open.items, ...any.items.filter(({ id }) => !listed.has(id))], next: any.next ?? open.next };
}

/** Open effects and the newest others are in view, and the rest are folded. @param {List<Effect>} effects @param {Api} api @param {(label?: string) => Child} more */
export function effectsCard({ items, next }, api, more) {
  if (!items.length) {
    const why = "The workflow has not asked for anything to be sent. The timeline shows what it read and decided.";
    return card("Effects", empty("connectors", "No effect has been declared", why));
  }
  const folded = items.filter(({ status }) => ENDINGS.includes(status)).slice(MOST_UNFOLDED);
  const rows = (/** @type {Effect[]} */ some) =>
    h(
      "ul.rows",
      some.map((effect) => effectRow(effect, api)),
    );
  return card("Effects", [
    rows(items.filter((effect) => !folded.includes(effect))),
    folded.length > 0 &&
      h(
        "details.fold",
        { "data-key": "earlier" },
        h("summary", next ? "Earlier effects" : counted(folded.length, "earlier effect")),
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
        effect.resent_as && h("span", { title: effect.resent_as }, "sent again as a new effect"),
      ),
      effect.child && childLink(effect.child),
      h("details", { "data-key": id, toggle: open }, h("summary", "Payload and evidence"), inside),
      h(
        "div.cluster",
        task && h("a.button", { href: to(["tasks", task]) }, "Open the task"),
        effect.can_resend && may("admin") && button("Send again…", () => resend(effect, api)),
      ),
    ),
  );
}

/** @param {Effect} effect @param {Api} api */
function resend({ id, kind, connector }, api) {
  ask({
    title: `Send ${kind} again?`,
    body: h(
      "p",
      `The same payload goes to ${connector} as a new effect. It passes the gate like any other, so it is not sent if its facts have changed.`,
    ),
    confirm: "Send again",
    run: async () => {
      await api.at("effects", id, "resend").post();
      announce("Declared again");
    },
  });
}

/** @param {Effect} effect */
function particulars({ id, revision, evidence, approvals, payload, response }) {
  return properties([
    ["Id", h("span.id", id)],
    ["Revision", revision],
    ["Evidence", evidence.length ? reads(evidence) : none("It rests on no facts.")],
    [approvals.length > 1 ? "Approvals" : "Approval", approvals.length > 0 && approvals.map(approval)],
    ["Payload", payload === undefined ? none("Not kept once the effect has ended.") : code(payload)],
    ["Response", response !== null && code(response)],
  ]);
}

/** @param {Approval} given */
function approval({ by, at, expires_at }) {
  return h("div", `By ${by} at `, moment(at), ", until ", moment(expires_at));
}
