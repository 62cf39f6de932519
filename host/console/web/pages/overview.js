// Whether anything is wrong: what is failing or paused, how much waits for it, since when and why.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { to } from "../place.js";
import { may } from "../session.js";
import { actionButton, announce } from "../ui/feedback.js";
import { icon } from "../ui/icons.js";
import { growing } from "../ui/live.js";
import { badge, callout, card, empty, heading, none, statusBadge, table, toneOf } from "../ui/parts.js";
import { capital, counted, grouped, momentAndRelative, sentence } from "../ui/text.js";
import { chartTiles, resourceChart, sum } from "./overview-charts.js";

/** @typedef {import("../api.js").Api} Api */

/** @type {HealthKind[]} */
const KINDS = ["connectors", "sources", "hooks", "schedules", "workflows"];

/** @type {Page} */
export async function overviewPage({ tenant }) {
  const api = tenantApi(tenant);
  /** @type {(most: number) => Promise<[Health, HealthHistory, number]>} */
  const load = (most) => Promise.all([api.at("health").get(), api.at("health", "history").get(), most]);
  const region = await growing(load, ([health, history, most], more) => {
    const all = KINDS.flatMap((kind) => health[kind].map((resource) => ({ ...resource, kind })));
    const inState = (/** @type {string} */ wanted) =>
      all.filter(({ state }) => state === wanted).sort((one, other) => other.waiting - one.waiting);
    const troubled = [...inState("failing"), ...inState("paused")];
    const working = inState("ok");
    const rows = troubled.slice(0, most).map((resource) => troubleRow(api, history, resource));
    return [
      verdict(health, all),
      rows.length > 0 && card("", [h("ul.rows", rows), troubled.length > most && more()]),
      chartTiles(history, sum(all.map(({ waiting }) => waiting))),
      all.length === 0 && card("", nothing()),
      working.length > 0 &&
        card("Working", [workingTable(api, history, working.slice(0, most)), working.length > most && more()]),
    ];
  });
  return [heading({ title: "Overview", lead: "How the tenant is doing, over all hosts." }), region];
}

/** @param {Health} health @param {ListedHealth[]} all */
function verdict(health, all) {
  const inDoubt = sum(all.map(({ needs_human }) => needs_human));
  const findings = [
    ...["failing", "paused"].map((state) => tell(all, state)),
    health.sending_held && "no effects are sent until the hold is released",
    inDoubt > 0 && `${counted(inDoubt, "effect")} in doubt must be resolved by a person`,
  ].filter((finding) => finding !== false);
  if (!findings.length) return h("div.verdict", callout("good", "Nothing is wrong"));
  const [first, ...others] = findings.map((finding) => finding[0].toUpperCase() + finding.slice(1));
  const tasks = inDoubt > 0 && h("p", h("a", { href: to(["tasks"], { type: "exception" }) }, "Open the exceptions"));
  const tone = health.state === "failing" ? "bad" : "warn";
  return h(
    "div.verdict",
    callout(
      tone,
      first,
      others.map((finding) => h("p", `${finding}.`)),
      tasks,
    ),
  );
}

/** Such as "1 connector and 2 hooks are failing". @param {ListedHealth[]} all @param {string} state */
function tell(all, state) {
  const found = all.filter((resource) => resource.state === state);
  const counts = KINDS.flatMap((kind) => {
    const count = found.filter((resource) => resource.kind === kind).length;
    return count ? counted(count, singular(kind)) : [];
  });
  return found.length > 0 && `${new Intl.ListFormat("en").format(counts)} ${found.length > 1 ? "are" : "is"} ${state}`;
}

/** @param {Api} api @param {HealthHistory} history @param {ListedHealth} resource */
function troubleRow(api, history, resource) {
  const { kind, state, waiting, since, last_error } = resource;
  return h(
    "li.trouble",
    h(`div.medallion.${toneOf(state)}`, icon(kind)),
    h(
      "div.row-body",
      h("div.cluster", link(resource), statusBadge(state)),
      h(
        "div.meta",
        h("span", capital(singular(kind))),
        h("span", h("strong", `${grouped(waiting)} waiting`)),
        since && h("span", "since ", momentAndRelative(since)),
      ),
      last_error && h("p.gist", sentence(last_error.detail)),
    ),
    h(
      "div.trouble-side",
      h("div", resourceChart(history, resource), h("div.axis", h("small", "Waiting, last 6 hours"))),
      action(api, resource),
    ),
  );
}

/** @param {Api} api @param {HealthHistory} history @param {ListedHealth[]} resources */
function workingTable(api, history, resources) {
  const canBeTried = (/** @type {ListedHealth} */ { waiting, needs_human }) => waiting > needs_human;
  return table(resources, [
    [
      "Name",
      (resource) =>
        h(
          "span.cluster",
          link(resource),
          resource.needs_human > 0 && badge(`${grouped(resource.needs_human)} in doubt`, "warn"),
        ),
    ],
    ["Kind", ({ kind }) => capital(singular(kind))],
    ["Waiting", ({ waiting }) => (waiting ? grouped(waiting) : none("0"))],
    ["Last 6 hours", (resource) => resourceChart(history, resource)],
    resources.some(canBeTried) && ["", (resource) => canBeTried(resource) && action(api, resource)],
  ]);
}

/** To what waits for it, as far as the caller may see that. @param {ListedHealth} resource */
function link({ kind, name, state }) {
  const href = {
    connectors: to(["effects"], { connector: name }),
    sources: may("admin") && to(["sources"]),
    hooks: may("admin") ? to(["hooks"]) : to(["tasks"]),
    schedules: to(["schedules", name]),
    workflows: state === "failing" ? to(["instances"], { workflow: name, status: "blocked" }) : to(["workflows", name]),
  }[kind];
  return href ? h("a.medium.gist", { href }, name) : h("span.medium.gist", name);
}

/** @param {Api} api @param {ListedHealth} resource */
function action(api, { kind, name, state }) {
  if (!may("operate")) return null;
  if (state === "paused") {
    return actionButton("Resume", async () => {
      await api.at(kind, name, "resume").post();
      announce(`Resumed ${name}`);
    });
  }
  const tryNow = async () => {
    const { more } = await api.at("health", kind, name, "try").post();
    announce(`Trying ${name} now`, more ? ["that is more than one request takes on; try again for the rest"] : []);
  };
  return actionButton("Try now", tryNow, state === "failing" ? "primary" : undefined);
}

function nothing() {
  const workflows = h("a", { href: to(["workflows"]) }, "upload a workflow");
  return empty("overview", "Nothing runs here yet", "To begin, ", workflows, ".");
}

/** @param {HealthKind} kind */
function singular(kind) {
  return kind.slice(0, -1);
}
