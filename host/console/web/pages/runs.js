// An instance's earlier runs, and the events that begin another.

import { h } from "../dom.js";
import { card, chip, padded } from "../ui/parts.js";
import { moment } from "../ui/text.js";

/** @param {Instance} instance */
export function earlierRuns({ earlier_runs }) {
  const rows = earlier_runs
    .toReversed()
    .map(({ run, state, finished_at }) =>
      h(
        "div",
        h("div.spread", h("span.medium", `Run ${run}`), chip(state)),
        h("div.meta", h("span", "ended ", moment(finished_at))),
      ),
    );
  return rows.length > 0 && card("Earlier runs", padded(h("div.stack.tight", rows)));
}

/** @param {Definition} definition */
export function startingTypes({ events = {} }) {
  return Object.keys(events).filter((type) => events[type].starts);
}

/** The types that a sender can use now. @param {Definition} definition @param {Instance} instance */
export function sendable(definition, { state, status, started_at }) {
  if (status === "final" || !started_at) return startingTypes(definition);
  return definition.edges
    .filter(({ from, on }) => !on.includes(":") && (from === "*" || from.includes(state)))
    .map(({ on }) => on);
}
