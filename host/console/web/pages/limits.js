// The limits of the tenant's connectors and sources, with what each has spent.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { stringify } from "../json.js";
import { listing } from "../ui/listing.js";
import { badge, empty, heading } from "../ui/parts.js";
import { counted, grouped } from "../ui/text.js";

const OVER = { wait: "Waits", approval: "Asks for approval", fail: "Fails" };

/** @type {Page} */
export async function limitsPage({ tenant }) {
  /** @type {(most: number) => Promise<List<Limit>>} */
  const load = (most) => tenantApi(tenant).at("limits").list({}, most);
  const nothing = empty("limits", "No limits yet", "Add ", h("code", "limits"), " to a connector or a source.");
  /** @type {Column<Limit>[]} */
  const columns = [
    ["Resource", ({ resource }) => h("span.medium", resource)],
    ["Limit", describe],
    ["Beyond it", ({ over }) => OVER[over]],
    ["Spent", spent],
    ["Waiting", ({ waiting }) => grouped(waiting)],
  ];
  return [
    heading({ title: "Limits", lead: "What each sliding window holds now, over all hosts." }),
    await listing(load, nothing, columns, 5),
  ];
}

/** @param {Limit} limit */
function describe({ max, per, sum, by }) {
  return [
    stringify(max),
    sum !== null && [" in ", h("code", sum)],
    per ? ` per ${per}` : " in flight",
    by && [" by ", h("code", by)],
  ];
}

/** @param {Limit} limit */
function spent({ spent, values, restored_at }) {
  if (restored_at) return badge("Not known since a restore", "warn");
  return values ? `${stringify(spent)}, the highest of ${counted(values, "value")}` : stringify(spent);
}
