// Secrets and their grants. A value can be typed in, and is never shown.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { askToChange, askToDelete } from "../ui/conflict.js";
import { announce } from "../ui/feedback.js";
import { ask, checkbox, field, input } from "../ui/forms.js";
import { growing } from "../ui/live.js";
import { badge, button, card, chips, empty, heading, none, table } from "../ui/parts.js";
import { moment } from "../ui/text.js";
import { dependenciesOf, missingNotice, usersOf } from "./dependencies.js";

/** @typedef {import("../api.js").Api} Api */

/** @type {Page} */
export async function secretsPage({ tenant }) {
  const api = tenantApi(tenant).at("secrets");
  /** @type {List<Workflow>} */
  const { items } = await tenantApi(tenant).at("workflows").list();
  const workflows = items.map(({ name }) => name);
  /** @type {(most: number) => Promise<[List<Secret>, Dependency[]]>} */
  const load = (most) => Promise.all([api.list({}, most), dependenciesOf(tenant, "secret")]);
  const nothing = empty(
    "secrets",
    "No secrets yet",
    "Add one, then write ",
    h("code", "{secret:NAME}"),
    " in a connector or source.",
  );
  /** @type {(dependencies: Dependency[]) => Column<Secret>[]} */
  const columns = (dependencies) => [
    ["Name", ({ name }) => h("span.medium", name)],
    ["Used by", ({ name }) => usersOf(dependencies.find((dependency) => dependency.name === name))],
    ["Granted to", grants],
    [
      "May be sent to",
      ({ origins }) => (origins.length ? origins.map((origin) => h("div.id", origin)) : none("Nowhere yet")),
    ],
    [
      "Changed",
      ({ updated_at, replaced_at }) => [
        moment(updated_at),
        replaced_at && h("div.meta", "replaced by its provider ", moment(replaced_at)),
      ],
    ],
    [
      "",
      (secret) => [
        button("Edit…", () => edit(api, workflows, secret)),
        button("Delete…", () => remove(api, secret), "quiet"),
      ],
    ],
  ];
  const list = await growing(
    load,
    ([{ items, next }, dependencies], more) => [
      missingNotice(
        dependencies.filter(({ owner }) => !owner),
        (name) => add(api, workflows, name),
      ),
      card(null, items.length ? [table(items, columns(dependencies)), next && more()] : nothing),
    ],
    10,
  );
  const lead = "Credentials, and the workflows that are granted each. Nobody can read a value back.";
  return [
    heading({ title: "Secrets", lead, actions: button("Add a secret…", () => add(api, workflows), "primary") }),
    list,
  ];
}

/** @param {Secret} secret */
function grants({ workflows }) {
  if (workflows.includes("*")) return badge("Every workflow", "accent");
  return workflows.length ? chips(workflows) : none("No workflow");
}

/** @param {string[]} workflows @param {string[]} granted */
function grantFields(workflows, granted) {
  const boxes = [...new Set(["*", ...workflows, ...granted])].map((name) =>
    checkbox("workflows", name === "*" ? "Every workflow" : name, { value: name, checked: granted.includes(name) }),
  );
  return h("fieldset", h("legend", "Granted to"), boxes);
}

/** @param {boolean} required */
function valueInput(required) {
  return input("value", { type: "password", autocomplete: "new-password", required });
}

/** @param {Api} api @param {string[]} workflows @param {string} [name] */
function add(api, workflows, name) {
  ask({
    title: "Add a secret",
    body: [field("Name", input("name", { value: name })), field("Value", valueInput(true)), grantFields(workflows, [])],
    confirm: "Save",
    run: async (entered) => {
      const secret = { value: entered.text("value"), workflows: entered.getAll("workflows") };
      await api.at(entered.text("name").trim()).create(secret);
      announce("Saved");
    },
  });
}

/** @param {Api} api @param {string[]} workflows @param {Secret} secret */
function edit(api, workflows, secret) {
  const hint = "Leave it empty to keep the value, and change only the grants.";
  askToChange(
    { ...target(api, secret), consent: "Make my change on top of these" },
    {
      title: `Edit ${secret.name}`,
      body: [field("Value", valueInput(false), hint), grantFields(workflows, secret.workflows)],
      confirm: "Save",
      run: async (entered, api, current) => {
        // Only the boxes that the person has changed count, so a grant that was withdrawn meanwhile stays so.
        const ticked = entered.getAll("workflows").map(String);
        const added = ticked.filter((name) => !secret.workflows.includes(name));
        const kept = current.workflows.filter((name) => ticked.includes(name) || !secret.workflows.includes(name));
        await api.put({ value: entered.text("value") || undefined, workflows: [...kept, ...added] });
        announce("Saved");
      },
    },
  );
}

/** @param {Api} api @param {Secret} secret */
function remove(api, secret) {
  askToDelete(target(api, secret), {
    title: `Delete the secret ${secret.name}?`,
    loss: "Its value is lost. Reads and effects that need it wait.",
  });
}

/** @param {Api} api @param {Secret} seen @returns {import("../ui/conflict.js").Target<Secret>} */
function target(api, seen) {
  return {
    api: api.at(seen.name),
    seen,
    essence: ({ workflows, origins, updated_at, replaced_at }) => ({
      "replaced by its provider": replaced_at,
      "granted to": workflows,
      "may be sent to": origins,
      "last set": updated_at,
    }),
  };
}
