// Finding instances, in one workflow or in all.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { to, toInstance } from "../place.js";
import { may } from "../session.js";
import { filters, searchFilter, select } from "../ui/forms.js";
import { growing } from "../ui/live.js";
import { card, chip, empty, heading, none, rowLink, statusBadge, table } from "../ui/parts.js";
import { relative } from "../ui/text.js";
import { conditionBar, conditionsOn } from "./conditions.js";
import { refusal, refused } from "./refusal.js";

const INDEX_COLUMNS = 4;
const STATUSES = [
  ["", "Any status"],
  ["active", "Active"],
  ["blocked", "Blocked"],
  ["final", "Final"],
];

/** @typedef {InstanceSummary & {workflow: string}} Found */

/** @type {Page} */
export async function instancesPage({ tenant, query: { workflow, prefix, status, ...query } }) {
  const api = tenantApi(tenant).at("workflows");
  /** @type {[List<Workflow>, DefinedWorkflow | null]} */
  const [workflows, chosen] = await Promise.all([api.list(), workflow ? api.at(workflow).get() : null]);
  const names = workflows.items.map(({ name }) => name);
  const states = Object.keys(chosen?.definition.states ?? {});
  const state = states.find((name) => name === query.state);
  const indexes = Object.keys(chosen?.definition.indexed ?? {});
  const conditions = conditionsOn(indexes).map(({ parameter, value }) => [parameter, value]);
  const selection = { state, status, ...Object.fromEntries(conditions) };
  const isFiltered = Boolean(prefix || state || status || conditions.length);

  const list = await growing(
    (most) => search(api, workflow ? [workflow] : names, { ...selection, prefix }, most).catch(refusal),
    (result, more) => {
      if (typeof result === "string") return refused(result);
      const { items, hasMore } = result;
      return card(null, items.length ? [results(items, indexes), hasMore && more()] : nothing(isFiltered));
    },
    // Each workflow costs a request.
    workflow ? 4 : Math.max(4, names.length),
  );

  /** @type {[string, HTMLElement][]} */
  const controls = [
    searchFilter("prefix", "Key starts with", prefix),
    ["Workflow", select("workflow", [["", "All workflows"], ...names.map((name) => [name])], workflow)],
    ["Status", select("status", STATUSES, status)],
  ];
  if (chosen) controls.push(["State", select("state", [["", "Any state"], ...states.map((name) => [name])], state)]);
  const job = may("operate") && jobButton(workflow, prefix, selection);
  return [
    heading({ title: "Instances", actions: job }),
    h("div.toolbar", filters(controls)),
    indexes.length > 0 && conditionBar(indexes),
    list,
  ];
}

/** A job that could not select what is shown would act on more. @param {string | undefined} workflow @param {string | undefined} prefix @param {Query} selection */
function jobButton(workflow, prefix, selection) {
  const label = "Act on these…";
  if (workflow && !prefix) return h("a.button", { href: to(["jobs"], { workflow, ...selection, new: "send" }) }, label);
  const reason = workflow ? "A job cannot select by the start of a key." : "A job needs one workflow.";
  return [none(reason), h("button.button", { type: "button", disabled: true }, label)];
}

/**
 * The first `most` over all of `workflows`.
 * @param {import("../api.js").Api} api
 * @param {string[]} workflows
 * @param {Query} wanted
 * @param {number} most
 */
async function search(api, workflows, wanted, most) {
  /** @type {List<InstanceSummary>[]} */
  const lists = await Promise.all(workflows.map((workflow) => api.at(workflow, "instances").list(wanted, most)));
  const all = lists.flatMap(({ items }, index) => items.map((item) => ({ ...item, workflow: workflows[index] })));
  if (lists.length > 1) all.sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key));
  return { items: all.slice(0, most), hasMore: all.length > most || lists.some(({ next }) => next) };
}

/** @param {Found[]} items @param {string[]} indexes */
function results(items, indexes) {
  /** @param {Found} item @param {string} index */
  const values = ({ indexed = {} }, index) => Object.hasOwn(indexed, index) && indexed[index].join(", ");
  /** @param {string} index @returns {Column<Found>} */
  const column = (index) => [index, (item) => values(item, index) || none()];
  const used = indexes.filter((index) => items.some((item) => values(item, index)));
  return table(items, [
    ["Key", ({ workflow, key }) => rowLink(toInstance(workflow, key), key)],
    !indexes.length && ["Workflow", ({ workflow }) => workflow],
    ...used.slice(0, INDEX_COLUMNS).map(column),
    ["State", ({ state }) => chip(state)],
    ["Status", ({ status }) => statusBadge(status)],
    ["Changed", ({ updated_at }) => relative(updated_at)],
  ]);
}

/** @param {boolean} isFiltered */
function nothing(isFiltered) {
  return isFiltered
    ? empty(
        "search",
        "No instance matches",
        "Keys match from their start, and by case. An event that was refused makes no instance.",
      )
    : empty(
        "instances",
        "No instances yet",
        "The first event for a key makes one. Send it from the ",
        h("a", { href: to(["workflows"]) }, "workflow's page"),
        ".",
      );
}
