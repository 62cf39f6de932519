// The operator's choice of tenant, and adding one.

import { Api, tenantApi } from "../api.js";
import { address, go } from "../place.js";
import { announce } from "../ui/feedback.js";
import { ask, field, input } from "../ui/forms.js";
import { listing } from "../ui/listing.js";
import { button, empty, heading, rowLink } from "../ui/parts.js";

/** @type {Page} */
export async function tenantsPage() {
  /** @type {(most: number) => Promise<List<{name: string}>>} */
  const load = (most) => new Api("tenants").list({}, most);
  const nothing = empty(
    "tenant",
    "No tenants yet",
    "A tenant holds workflows, and all that they use. Add one, upload a workflow to it, and send that an event.",
  );
  const list = await listing(load, nothing, [["Name", ({ name }) => rowLink(`#/${address([name])}`, name)]], 4);
  return [
    heading({
      title: "Tenants",
      lead: "You are signed in as the host's operator, and may open any of them.",
      actions: button("Add a tenant…", add, "primary"),
    }),
    list,
  ];
}

function add() {
  ask({
    title: "Add a tenant",
    body: field("Name", input("name"), "It is part of every address, and cannot be changed."),
    confirm: "Add",
    run: async (entered) => {
      const name = entered.text("name").trim();
      await tenantApi(name).create({});
      go(`#/${address([name, "workflows"])}`);
      announce("Added");
    },
  });
}
