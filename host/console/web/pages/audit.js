// Who changed what, newest first.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { to } from "../place.js";
import { filters, searchFilter, timeFilter } from "../ui/forms.js";
import { listing } from "../ui/listing.js";
import { badge, empty, heading, none, tabs } from "../ui/parts.js";
import { capital, moment, sentence } from "../ui/text.js";

/** The uses of secrets far outnumber the changes, so they have a view of their own. @type {[string, string, Query][]} */
const VIEWS = [
  ["", "Changes", { uses: false }],
  ["uses", "Uses of secrets", { action: "use" }],
  ["all", "Everything", {}],
];

/** @type {Page} */
export async function auditPage({ tenant, query }) {
  const { actor, action, resource, since, until } = query;
  const [view, , scope] = VIEWS.find(([name]) => name === query.view) ?? VIEWS[0];
  const wanted = { actor, prefix: resource, since, until, order: "newest" };
  const actions = action && view !== "uses" ? { action: action.toLowerCase().replaceAll(" ", "_") } : scope;
  /** @type {(most: number) => Promise<List<AuditEntry>>} */
  const load = (most) =>
    tenantApi(tenant)
      .at("audit")
      .list({ ...wanted, ...actions }, most);
  const nothing =
    actor || action || resource || since || until
      ? empty("search", "No entry matches", h("a", { href: to(["audit"], { view }) }, "Clear the filters"))
      : empty("audit", "Nothing is recorded", "Entries appear here as they are made.");
  /** @param {Query} filter @param {Child} text */
  const narrow = (filter, text) => h("a", { href: to(["audit"], { ...query, ...filter }) }, text);
  /** @type {Column<AuditEntry>[]} */
  const columns = [
    ["Resource", ({ resource }) => narrow({ resource }, h("span.medium", resource))],
    ["Action", ({ action }) => narrow({ action }, badge(capital(action)))],
    ["Detail", ({ detail }) => (detail ? h("span.gist", sentence(detail)) : none())],
    [
      "By",
      ({ actor }) =>
        narrow({ actor }, actor.startsWith("eff_") ? h("span.nowrap", { title: actor }, "an effect") : actor),
    ],
    ["When", ({ at }) => moment(at, true)],
  ];
  const list = await listing(load, nothing, columns, 15);
  /** @type {[string, HTMLElement][]} */
  const controls = [
    searchFilter("resource", "Resource starts with", resource),
    searchFilter("actor", "Actor", actor),
    ...(view === "uses" ? [] : [searchFilter("action", "Action", action)]),
    timeFilter("since", "From", since),
    timeFilter("until", "Until", until),
  ];
  return [
    heading({
      title: "Audit trail",
      lead: "Changes to the tenant, uses of its secrets, and deliveries that its hooks refused.",
    }),
    h(
      "div.toolbar.audit",
      tabs(VIEWS.map(([name, label]) => [label, to(["audit"], { ...query, view: name }), name === view])),
      filters(controls),
    ),
    list,
  ];
}
