// What the search box leads to: the one thing that matches exactly, or a list of what matches.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { to, toInstance } from "../place.js";
import { filters, searchFilter } from "../ui/forms.js";
import { callout, card, chip, empty, heading, none, rowLink, statusBadge, table } from "../ui/parts.js";
import { capital } from "../ui/text.js";

const MOST_HITS = 100;
const WHAT = "a key or its start, an indexed value, or the id of an effect, an event or a task";

/** @type {Page} */
export async function searchPage({ tenant, query: { q = "", events } }) {
  const top = [heading({ title: "Search" }), h("div.toolbar", filters([searchFilter("q", "What to find", q)]))];
  if (!q.trim()) return [top, card(null, empty("search", "Find anything", `Enter ${WHAT}.`))];
  /** @type {SearchResult} */
  const result = await tenantApi(tenant).at("search").get({ q, events, limit: MOST_HITS });
  const only = singleHit(result);
  if (only) location.replace(linkTo(only));
  const nothing = empty("search", "Nothing was found", `The search looks for ${WHAT}.`);
  return [top, gaps(result, q), card(null, result.items.length ? hits(result.items) : nothing)];
}

/** An exact hit outranks the keys that only start alike. @param {SearchResult} result */
function singleHit({ items, indexing }) {
  const exact = items.filter((hit) => hit.exact);
  const best = exact.length ? exact : items;
  return best.length === 1 && !indexing.length ? best[0] : null;
}

/** @param {SearchHit} hit */
function linkTo({ type, id, workflow, key }) {
  return type === "task" && id ? to(["tasks", id]) : toInstance(workflow, key);
}

/** What the search has left out. @param {SearchResult} result @param {string} q */
function gaps({ more, indexing, skipped_events }, q) {
  const withEvents = h("a", { href: to(["search"], { q, events: true }) }, "Search them too");
  return [
    indexing.length > 0 &&
      callout(
        "warn",
        "Some values were not searched",
        h("p", `An index is still being filled in ${indexing.join(", ")}.`),
      ),
    more && callout("plain", null, h("p", `These are the first ${MOST_HITS}. Enter more of the key to see others.`)),
    skipped_events && callout("plain", null, h("p", "The ids of events were not searched. ", withEvents)),
  ];
}

/** @param {SearchHit[]} items */
function hits(items) {
  return table(items, [
    ["Key", (hit) => rowLink(linkTo(hit), hit.key || hit.id)],
    ["Workflow", ({ workflow }) => workflow || none()],
    ["Found as", foundAs],
    ["State", ({ state }) => (state ? chip(state) : none())],
    ["Status", ({ status }) => statusBadge(status)],
  ]);
}

/** @param {SearchHit} hit */
function foundAs({ type, exact, index }) {
  if (index) return ["Value of ", h("code", index)];
  return exact ? capital(type) : "Start of the key";
}
