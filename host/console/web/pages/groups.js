// An instance's groups: how far each has come, and the members of one.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { to, toInstance } from "../place.js";
import { filters, select } from "../ui/forms.js";
import { growing } from "../ui/live.js";
import { card, empty, heading, statusBadge } from "../ui/parts.js";
import { capital } from "../ui/text.js";
import { ENDINGS, effectRow, openFirst } from "./effects.js";

const STATUSES = [...ENDINGS, "pending", "awaiting_approval", "attempting", "unknown", "needs_human"];

/** @param {Group[]} groups @param {string[]} path The instance's. */
export function groupsCard(groups, path) {
  const rows = groups.map((group) => row(group, [...path, "groups", group.name]));
  return groups.length > 0 && card("Groups", h("ul.rows", rows));
}

/** @param {Group} group @param {string[]} path */
function row({ name, status, declared, open, succeeded, failed, stale, cancelled }, path) {
  const endings = Object.entries({ succeeded, failed, stale, cancelled })
    .filter(([, count]) => count > 0)
    .map(([status, count]) => h("a", { href: to(path, { status }) }, `${count} ${status}`));
  const ended = `${declared - open} of ${declared} ended${status === "open" ? ", and more are to come" : ""}`;
  return h(
    "li",
    h(
      "div.row-body",
      h("div.spread", h("h3", h("a", { href: to(path) }, name)), statusBadge(status)),
      declared > 0 && h("progress", { max: declared, value: declared - open, "aria-label": ended }),
      h("div.meta", h("span", ended), endings),
    ),
  );
}

/** @type {Page} */
export async function membersPage({ tenant, path: [, workflow, , key, , name], query: { status } }) {
  const api = tenantApi(tenant).at("workflows", workflow, "instances", key);
  /** @type {(most: number) => Promise<List<Effect>>} */
  const members = (most) => api.at("groups", name, "members").list({ status }, most);
  /** @param {number} most */
  const load = async (most) => {
    if (status) return members(most);
    /** @type {[List<Effect>, List<Effect>]} */
    const [open, any] = await Promise.all([api.at("effects").list({ open: true }), members(most)]);
    return openFirst({ items: open.items.filter(({ group }) => group === name).slice(0, most), next: null }, any);
  };
  const list = await growing(load, ({ items, next }, more) => {
    if (!items.length) return card(null, empty("connectors", status ? "No member has this status" : "No members"));
    const rows = items.map((member) => effectRow(member, api));
    return card(null, [h("ul.rows", rows), next && more()]);
  });
  const statuses = [["", "Any status"], ...STATUSES.map((status) => [status, capital(status)])];
  return [
    heading({
      trail: [
        ["Workflows", to(["workflows"])],
        [workflow, to(["workflows", workflow])],
        [key, toInstance(workflow, key)],
      ],
      title: name,
      lead: "The members of this group: the open ones, and then the others, oldest first.",
    }),
    h("div.toolbar", filters([["Status", select("status", statuses, status)]])),
    list,
  ];
}
