// The effects of all instances, newest first.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { to, toInstance } from "../place.js";
import { may } from "../session.js";
import { filters, searchFilter, select } from "../ui/forms.js";
import { growing } from "../ui/live.js";
import { card, empty, heading, rowLink, statusBadge, table } from "../ui/parts.js";
import { capital, relative, sentence } from "../ui/text.js";
import { ENDINGS } from "./effects.js";
import { refusal, refused } from "./refusal.js";

const STATUSES = ["awaiting_approval", "pending", "attempting", "unknown", "needs_human", ...ENDINGS];

/** @type {Column<EffectSummary>[]} */
const COLUMNS = [
  ["Instance", ({ workflow, key }) => [rowLink(toInstance(workflow, key), key), h("div.meta", workflow)]],
  ["Effect", ({ kind, connector }) => [kind, h("div.meta.nowrap", `on ${connector}`)]],
  ["Status", ({ status }) => statusBadge(status)],
  ["Why", ({ explanation, reason }) => [sentence(explanation), reason && h("div.meta", h("code", reason))]],
  ["Declared", ({ declared_at }) => h("span.nowrap", relative(declared_at))],
];

/** @type {Page} */
export async function effectListPage({ tenant, query: { status, workflow, connector, kind, reason } }) {
  const api = tenantApi(tenant);
  const wanted = { workflow, connector, kind, reason };
  const isFiltered = Boolean(status || workflow || connector || kind || reason);
  /** @param {number} most @returns {Promise<List<EffectSummary>>} */
  const load = (most) => api.at("effects").list({ ...wanted, status, order: "newest" }, most);
  /** @type {[List<Workflow>, HTMLElement]} */
  const [workflows, list] = await Promise.all([
    api.at("workflows").list(),
    growing(
      (most) => load(most).catch(refusal),
      (found, more) => {
        if (typeof found === "string") return refused(found);
        return card(
          null,
          found.items.length ? [table(found.items, COLUMNS), found.next && more()] : nothing(isFiltered),
        );
      },
    ),
  ]);
  const resend =
    status === "failed" &&
    may("admin") &&
    h("a.button", { href: to(["jobs"], { ...wanted, new: "resend" }) }, "Send these again…");
  const statuses = STATUSES.map((name) => [name, capital(name)]);
  const controls = filters([
    ["Status", select("status", [["", "Any status"], ...statuses], status)],
    ["Workflow", select("workflow", [["", "All workflows"], ...workflows.items.map(({ name }) => [name])], workflow)],
    searchFilter("connector", "Connector", connector),
    searchFilter("kind", "Kind", kind),
    searchFilter("reason", "Reason", reason),
  ]);
  return [heading({ title: "Effects", actions: resend }), h("div.toolbar.effect-filters", controls), list];
}

/** @param {boolean} isFiltered */
function nothing(isFiltered) {
  return isFiltered
    ? empty("search", "No effect matches", "A connector, a kind and a reason match by their whole name.")
    : empty("effects", "No effects yet", "Whatever a workflow asks to have sent is listed here.");
}
