// One workflow: its state machine with live counts, its edges and its effect kinds.

import { tenantApi } from "../api.js";
import { diagram } from "../diagram/diagram.js";
import { h } from "../dom.js";
import { to } from "../place.js";
import { may } from "../session.js";
import { filters, select } from "../ui/forms.js";
import { live } from "../ui/live.js";
import { badge, button, callout, card, chip, chips, heading, none, table, tabs } from "../ui/parts.js";
import { pauseButton, pauseNotice } from "../ui/pause.js";
import { approvalRules, grouped, sentence } from "../ui/text.js";
import { sendButton } from "./send.js";
import { uploadShadow, uploadVersion } from "./upload.js";
import { countsOf, total } from "./workflows.js";

const MOST_ROWS = 200;
const MOST_CHIPS = 12;

/** @type {Page} */
export function workflowPage({ tenant, path: [, name], query }) {
  const api = tenantApi(tenant).at("workflows");
  /** @type {() => Promise<[DefinedWorkflow, Count[]]>} */
  const load = () => Promise.all([api.at(name).get(), countsOf(api.at(name))]);
  return live(load, ([workflow, counts]) => {
    const { definition } = workflow;
    const states = Object.keys(definition.states);
    const focus = states.find((state) => state === query.around) ?? definition.initial;
    const { element, isPartial } = diagram(definition, focus, (state) => lookOf(name, state, counts));
    const aside = isPartial
      ? filters([
          [
            "Draw the part around",
            select(
              "around",
              states.map((state) => [state]),
              focus,
            ),
          ],
        ])
      : may("read") && "Choose a state to list its instances";
    return [
      workflowHeading(workflow, api, "Overview"),
      may("read") &&
        h(
          "div.tiles",
          ["active", "blocked", "final"].map((status) => tile(name, status, total(counts, status))),
        ),
      card("States", element, aside),
      edges(definition, isPartial ? focus : null),
      effectKinds(definition),
    ];
  });
}

/** @param {DefinedWorkflow} workflow @param {import("../api.js").Api} workflows The list of them. @param {string} tab */
export function workflowHeading(workflow, workflows, tab) {
  const { name, version, warnings, paused, shadow } = workflow;
  const api = workflows.at(name);
  /** @type {[string, string][]} */
  const views = [
    ["Overview", to(["workflows", name])],
    ["Versions", to(["workflows", name, "versions"])],
    ["Shadow", to(["workflows", name, "shadow"])],
  ];
  if (may("read"))
    views.push(["Instances", to(["instances"], { workflow: name })], ["Tasks", to(["tasks"], { workflow: name })]);
  return [
    heading({
      trail: [["Workflows", to(["workflows"])]],
      title: name,
      badges: [
        badge(`Version ${version}`),
        shadow && badge(`Version ${shadow.version} in the shadow`, "accent"),
        paused && badge("Paused", "warn"),
      ],
      actions: [
        sendButton(api, workflow),
        may("deploy") && [
          button("Upload a version…", () => uploadVersion(api, workflow)),
          button("Try in the shadow…", () => uploadShadow(api, workflow)),
        ],
        !paused && pauseButton("workflows", name, false),
      ],
    }),
    h("div.toolbar", tabs(views.map(([label, href]) => [label, href, label === tab]))),
    pauseNotice("workflows", name, paused),
    warnings.length > 0 && setUpNotice(warnings),
  ];
}

/** @param {string[]} warnings */
function setUpNotice(warnings) {
  const items = warnings.map((warning) => h("li", sentence(warning)));
  const links = ["connectors", "sources", "secrets"].map((section) =>
    h("a.button", { href: to([section]) }, `Set up ${section}`),
  );
  return callout(
    "warn",
    "Reads and effects that need these will wait",
    h("ul", items),
    may("admin") && h("div.cluster", links),
  );
}

/** @param {string} workflow @param {string} status @param {number} count */
function tile(workflow, status, count) {
  const look = status === "blocked" && count ? "a.tile.alarming" : "a.tile";
  return h(look, { href: to(["instances"], { workflow, status }) }, h("span", status), h("strong", grouped(count)));
}

/** @param {string} workflow @param {string} state @param {Count[]} all @returns {import("../diagram/diagram.js").Look} */
function lookOf(workflow, state, all) {
  if (!may("read")) return {};
  const counts = all.filter((each) => each.state === state);
  const [count, blocked] = [total(counts), total(counts, "blocked")];
  return {
    tone: blocked ? "bad" : total(counts, "active") ? "accent" : "plain",
    caption: blocked ? `${grouped(count)} · ${grouped(blocked)} blocked` : grouped(count),
    href: to(["instances"], { workflow, state }),
  };
}

/** @param {string[]} names */
function some(names) {
  return [
    chips(names.slice(0, MOST_CHIPS)),
    names.length > MOST_CHIPS && none(` and ${names.length - MOST_CHIPS} more`),
  ];
}

/** @param {Definition} definition @param {string | null} only The one state whose edges are listed. */
function edges({ edges, states }, only) {
  const wanted = edges.filter(({ from }) => !only || from === "*" || from.includes(only));
  /** @param {Edge} edge */
  const delay = ({ from, on }) => {
    const timers = from === "*" ? [] : from.flatMap((state) => Object.entries(states[state]?.timers ?? {}));
    const delays = new Set(timers.filter(([timer]) => on === `timer:${timer}`).map(([, after]) => after));
    return delays.size > 0 && none(` after ${[...delays].join(" or ")}`);
  };
  const rows = table(wanted.slice(0, MOST_ROWS), [
    ["On", (edge) => [h("span.medium", edge.on), delay(edge)]],
    ["From", ({ from }) => (from === "*" ? none("any state") : some(from))],
    ["To", ({ to = [] }) => (to.length ? some(to) : none("stays"))],
    ["Must read", ({ must_read = [] }) => must_read.join(", ") || none()],
    ["May declare", ({ effects = [] }) => effects.join(", ") || none()],
  ]);
  return card(
    only ? ["Edges from ", chip(only)] : "Edges",
    rows,
    wanted.length > MOST_ROWS && `the first ${MOST_ROWS} of ${wanted.length}`,
  );
}

/** @param {Definition} definition */
function effectKinds({ effects = {} }) {
  const kinds = Object.entries(effects).map(([kind, rules]) => ({ kind, ...rules }));
  if (!kinds.length) return null;
  return card(
    "Effect kinds",
    table(kinds, [
      ["Kind", ({ kind }) => h("span.medium", kind)],
      ["Connector", ({ connector }) => connector],
      ["Valid in", ({ valid_in }) => (valid_in === "*" ? none("any state") : some(valid_in))],
      ["Once per", ({ once = "revision" }) => once],
      ["Approval", ({ approval }) => (approval ? approvalRules(approval) : none())],
    ]),
  );
}
