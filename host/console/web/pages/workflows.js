// The tenant's workflows.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { to } from "../place.js";
import { may } from "../session.js";
import { listing } from "../ui/listing.js";
import { badge, button, empty, heading, none, rowLink } from "../ui/parts.js";
import { grouped, relative } from "../ui/text.js";
import { uploadWorkflow } from "./upload.js";

/** @typedef {import("../api.js").Api} Api */

/** @type {Page} */
export async function workflowsPage({ tenant }) {
  const api = tenantApi(tenant).at("workflows");
  /** @param {number} most */
  const load = async (most) => {
    /** @type {List<Workflow>} */
    const { items, next } = await api.list({}, most);
    return {
      next,
      items: await Promise.all(items.map(async (item) => ({ ...item, counts: await countsOf(api.at(item.name)) }))),
    };
  };
  const list = await listing(load, nothing(), columns(), 10);
  return [
    heading({
      title: "Workflows",
      actions: may("deploy") && button("Upload a workflow…", () => uploadWorkflow(api), "primary"),
    }),
    list,
  ];
}

/** @param {Api} api The workflow's. @returns {Promise<Count[]>} */
export async function countsOf(api) {
  return may("read") ? (await api.at("counts").list()).items : [];
}

/** @param {Count[]} counts @param {string} [status] */
export function total(counts, status) {
  return counts.reduce((sum, each) => sum + (!status || each.status === status ? each.count : 0), 0);
}

/** @returns {Column<Workflow & {counts: Count[]}>[]} */
function columns() {
  const blocked = (/** @type {number} */ count) => (count ? badge(grouped(count), "bad") : none("0"));
  return [
    [
      "Name",
      ({ name, warnings, paused, shadow }) =>
        h(
          "span.cluster",
          rowLink(to(["workflows", name]), name),
          paused && badge("Paused", "warn"),
          warnings.length > 0 && badge("Needs setup", "warn"),
          shadow && badge("Has a shadow", "accent"),
        ),
    ],
    may("read") && ["Active", ({ counts }) => grouped(total(counts, "active"))],
    may("read") && ["Blocked", ({ counts }) => blocked(total(counts, "blocked"))],
    may("read") && ["Final", ({ counts }) => grouped(total(counts, "final"))],
    ["Version", ({ version }) => version],
    ["Activated", ({ activated_at }) => relative(activated_at)],
  ];
}

function nothing() {
  return empty(
    "workflows",
    "No workflows yet",
    "A workflow is a WebAssembly component. Upload one, or run ",
    h("code", "stateward deploy FILE.wasm"),
    ".",
  );
}
