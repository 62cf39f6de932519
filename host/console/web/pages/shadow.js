// A workflow's shadow: how its decisions compare with the live ones, and promoting or ending it.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { stringify } from "../json.js";
import { toInstance } from "../place.js";
import { may } from "../session.js";
import { live } from "../ui/live.js";
import { badge, button, card, chip, empty, none, padded, table } from "../ui/parts.js";
import { capital, grouped, moment, sentence } from "../ui/text.js";
import { block } from "../ui/values.js";
import { endShadow, promoteShadow } from "./upload.js";
import { workflowHeading } from "./workflow.js";

/** @type {Page} */
export function shadowPage({ tenant, path: [, name] }) {
  const workflows = tenantApi(tenant).at("workflows");
  const api = workflows.at(name);
  /** @type {() => Promise<[DefinedWorkflow, ShadowReport | null]>} */
  const load = async () => {
    const workflow = await api.get();
    return [workflow, workflow.shadow && (await api.at("shadow").get())];
  };
  return live(load, ([workflow, shadow]) => [
    workflowHeading(workflow, workflows, "Shadow"),
    shadow ? report(api, workflow, shadow) : invitation(),
  ]);
}

function invitation() {
  const what = "A shadow decides the live events too, and commits and sends nothing. You see where it differs.";
  return card(null, empty("workflows", "No version is in the shadow", what));
}

/** @param {import("../api.js").Api} api @param {Workflow} workflow @param {ShadowReport} shadow */
function report(api, workflow, shadow) {
  const { version, share, since, steps, differing, skipped, undecided, differences } = shadow;
  const part = share < 1 ? `${Math.round(share * 10_000) / 100}% of the events` : "every event";
  const actions = may("deploy") && [
    button("Promote…", () => promoteShadow(api, workflow), "primary"),
    button("End…", () => endShadow(api, workflow)),
  ];
  const { faults } = shadow.differing_in;
  return [
    card(
      null,
      padded(
        h(
          "div.spread",
          h("p", h("strong", `Version ${version}`), ` decides ${part}, since `, moment(since), "."),
          h("div.cluster", actions),
        ),
      ),
    ),
    h(
      "div.tiles.four",
      tile("Steps compared", steps),
      tile("Differing", differing),
      tile("Faults", faults, faults > 0),
      tile("Skipped or undecided", skipped + undecided),
    ),
    declared(shadow),
    differences.length > 0 && h("h2.section", "The latest differences"),
    differences.map((difference) => describe(workflow.name, difference)),
  ];
}

/** @param {string} label @param {number} count */
function tile(label, count, isAlarming = false) {
  return h(isAlarming ? "div.tile.alarming" : "div.tile", h("span", label), h("strong", grouped(count)));
}

/** @param {ShadowReport} shadow */
function declared({ effects }) {
  const kinds = Object.entries(effects).map(([kind, counts]) => ({ kind, ...counts }));
  /** @param {{live: number, shadow: number}} counts */
  const change = ({ live, shadow }) =>
    live === shadow
      ? none("as many")
      : badge(`${grouped(Math.abs(shadow - live))} ${shadow > live ? "more" : "fewer"}`, "warn");
  const rows = table(kinds, [
    ["Kind", ({ kind }) => h("span.medium", kind)],
    ["Live", ({ live }) => grouped(live)],
    ["Shadow", ({ shadow }) => grouped(shadow)],
    ["It would have declared", change],
  ]);
  return kinds.length > 0 && card("Effects", rows);
}

/** @param {string} workflow @param {ShadowDifference} difference */
function describe(workflow, { at, key, event_type, differs_in, live, shadow, changes }) {
  const instance = key === null ? none("values withheld") : h("a", { href: toInstance(workflow, key) }, key);
  const endsOtherwise = live.outcome !== shadow.outcome || live.detail !== shadow.detail;
  const value = (/** @type {unknown} */ given) =>
    given === null ? none("nothing") : h("span.value", stringify(given));
  const rows = table(changes, [
    ["Place", ({ path }) => h("span.id", path)],
    ["Live", ({ live }) => value(live)],
    ["Shadow", ({ shadow }) => value(shadow)],
  ]);
  return card(
    h(
      "span.cluster",
      instance,
      chip(event_type),
      differs_in.map((aspect) => badge(capital(aspect))),
    ),
    [
      endsOtherwise && padded(h("div.stack.tight", outcome("Live", live), outcome("Shadow", shadow))),
      changes.length > 0 && h("div.compared", rows),
    ],
    moment(at, true),
  );
}

/** @param {string} side @param {ShadowDecision} decision */
function outcome(side, { outcome, detail, log }) {
  return [h("p", h("strong", `${side}: ${outcome}. `), detail && sentence(detail)), log && block(log)];
}
