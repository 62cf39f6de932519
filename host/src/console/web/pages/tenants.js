// The operator's choice of tenant.

import { Api } from "../api.js";
import { h } from "../dom.js";
import { address } from "../place.js";
import { growing } from "../ui/live.js";
import { card, empty, heading, rowLink, table } from "../ui/parts.js";

/** @type {Page} */
export async function tenantsPage() {
  /** @type {(most: number) => Promise<List<{name: string}>>} */
  const load = (most) => new Api("tenants").list({}, most);
  const list = await growing(load, ({ items, next }, more) =>
    items.length
      ? card(null, [table(items, [["Name", ({ name }) => rowLink(`#/${address([name])}`, name)]]), next && more()])
      : card(null, empty("tenant", "No tenants yet", h("code", "stateward deploy FILE.wasm"), " makes the first.")),
  );
  return [
    heading({ title: "Tenants", lead: "You are signed in as the host's operator, and may open any of them." }),
    list,
  ];
}
