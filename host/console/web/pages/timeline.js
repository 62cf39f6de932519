// An instance's steps and all that happened to its effects, as one story.

import { h } from "../dom.js";
import { icon } from "../ui/icons.js";
import { chip, none, padded, statusBadge, toneOf } from "../ui/parts.js";
import { capital, moment, sentence } from "../ui/text.js";
import { block, code, reads } from "../ui/values.js";

/** The steps that a person causes, by their event's type, with a title and an icon. */
const INTERVENTIONS = new Map([
  ["host:repaired", ["Repaired", "repair"]],
  ["host:terminated", ["Terminated", "stop"]],
  ["host:resent", ["Sent again", "effects"]],
]);

/** @param {List<Step>} steps Newest first. @param {Effect[]} effects @param {(label?: string) => Child} more */
export function timeline({ items: steps, next }, effects, more) {
  const declaredBy = new Map(steps.flatMap((step) => step.effects.map(({ id }) => [id, step.number])));
  // `rank` orders what happened in the same millisecond, which under a manual clock is most things.
  const entries = steps.toReversed().map((step) => ({ at: step.at, rank: step.number, element: stepEntry(step) }));
  const earliest = next ? Date.parse(steps[steps.length - 1].at) : 0;
  for (const effect of effects.toReversed()) {
    for (const mark of effect.timeline.filter(({ what, at }) => what !== "declared" && Date.parse(at) >= earliest)) {
      const isCalledOff = mark.what === "ended" && effect.reason !== "duplicate" && effect.status === "cancelled";
      const rank = isCalledOff ? Number.MAX_VALUE : (declaredBy.get(effect.id) ?? 0);
      entries.push({ at: mark.at, rank, element: markEntry(effect, mark) });
    }
  }
  if (!entries.length) return padded(none("No event has been decided yet."));
  entries.sort((a, b) => Date.parse(a.at) - Date.parse(b.at) || a.rank - b.rank);
  return [
    h(
      "ol.timeline",
      entries.reverse().map(({ element }) => element),
    ),
    next && more("Show earlier"),
  ];
}

/** @param {string} at @param {Child} marker @param {Child} title @param {Child[]} body */
function entry(at, marker, title, ...body) {
  return h("li", marker, h("div.row-body", h("div.spread", h("div", title), moment(at, true)), body));
}

/** @param {Step} step */
function stepEntry({ at, run, event, outcome, from, to, version, by, detail, evidence, effects, log }) {
  const [title, picture] = INTERVENTIONS.get(event.type) ?? [event.type, "step"];
  const move = from === to ? !by && [none("stayed in"), chip(to)] : [chip(from), none("→"), chip(to)];
  const line = (/** @type {string} */ label, /** @type {Child} */ value) =>
    h("div.line", h("span.muted", label), h("div", value));
  return entry(
    at,
    h(`div.marker.${INTERVENTIONS.has(event.type) ? "warn" : toneOf(outcome)}`, icon(picture)),
    h(
      "span.cluster",
      h("strong", { title: `Under version ${version}` }, title),
      by && none(`by ${by}`),
      outcome === "applied" ? move : statusBadge(outcome),
      run > 1 && none(`in run ${run}`),
    ),
    detail && h("p", sentence(detail)),
    !event.type.includes(":") && line("Event", h("span.id", event.id)),
    event.data !== undefined && line("Data", code(event.data)),
    evidence.length > 0 && line("Read", reads(evidence)),
    effects.length > 0 &&
      line(
        "Declared",
        effects.map(({ kind, label }) => h("div", kind, " ", none(label))),
      ),
    log && line("Printed", block(log)),
  );
}

/** @param {Effect} effect @param {Mark} mark */
function markEntry({ kind, label, status }, { at, what, attempt, detail }) {
  const titles = new Map([
    ["attempted", `Attempt ${attempt}`],
    ["answered", `Answer to attempt ${attempt}`],
    ["ended", capital(status)],
  ]);
  const tone =
    what === "ended" ? toneOf(status) : what === "approved" ? "good" : what === "attempted" ? "accent" : "plain";
  return entry(
    at,
    h(`div.marker.dot.${tone}`),
    [h("span.medium", titles.get(what) ?? capital(what)), " ", none(`${kind} · ${label}`)],
    h("p", sentence(what === "ended" ? detail.replace(`${status}: `, "") : detail)),
  );
}
