// An instance's earlier runs.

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
