// Contacts: what workflows remember about people, for people to correct and erase.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { stringify } from "../json.js";
import { leaveFor, to, toInstance } from "../place.js";
import { may } from "../session.js";
import { askToChange, askToDelete } from "../ui/conflict.js";
import { announce } from "../ui/feedback.js";
import { checkbox, field, filters, input, searchFilter, select, textArea } from "../ui/forms.js";
import { listing } from "../ui/listing.js";
import { live } from "../ui/live.js";
import { badge, button, card, chips, empty, heading, rowLink, table } from "../ui/parts.js";
import { capital, relative } from "../ui/text.js";
import { fields } from "../ui/values.js";

const KINDS = ["preference", "role", "constraint", "commitment"];

/** @typedef {import("../api.js").Api} Api */

/** @type {Page} */
export async function contactsPage({ tenant, query: { prefix } }) {
  /** @type {(most: number) => Promise<List<Contact>>} */
  const load = (most) => tenantApi(tenant).at("contacts").list({ prefix }, most);
  const list = await listing(
    load,
    nothing(prefix),
    [
      ["Contact", ({ key }) => rowLink(to(["contacts", key]), key)],
      ["Facts", ({ facts }) => chips(Object.keys(facts))],
    ],
    4,
  );
  return [
    heading({ title: "Contacts", lead: "What workflows remember about a person, and where each fact came from." }),
    h("div.toolbar", filters([searchFilter("prefix", "Key starts with", prefix)])),
    list,
  ];
}

/** @param {string | undefined} prefix */
function nothing(prefix) {
  if (prefix) return empty("search", "No contact matches", "Keys match from their start, and by case.");
  return empty(
    "contacts",
    "No contacts yet",
    "A workflow remembers a fact with an effect on ",
    h("code", "host:contacts"),
    ".",
  );
}

/** @type {Page} */
export function contactPage({ tenant, path: [, key] }) {
  const api = tenantApi(tenant).at("contacts", key);
  /** @type {() => Promise<Contact>} */
  const load = () => api.get();
  return live(load, (contact) => {
    const rows = table(Object.entries(contact.facts), [
      ["Fact", ([name]) => h("span.medium", name)],
      ["Value", ([, { value }]) => fields(value)],
      ["Kind", ([, { kind }]) => badge(capital(kind))],
      ["Origin", ([, { origin, at }]) => [originOf(origin), ", ", relative(at)]],
      may("operate") && [
        "",
        ([name]) => [
          button("Correct…", () => correct(api, contact, name)),
          button("Forget…", () => forget(api, contact, name), "quiet"),
        ],
      ],
    ]);
    const actions = may("operate") && [
      button("Add a fact…", () => correct(api, contact)),
      button("Erase…", () => erase(api, contact), "quiet"),
    ];
    return [heading({ trail: [["Contacts", to(["contacts"])]], title: key, actions }), card(null, rows)];
  });
}

/** @param {ContactFact["origin"]} origin */
function originOf({ by, workflow, key }) {
  return workflow && key ? h("a", { href: toInstance(workflow, key) }, `${workflow} / ${key}`) : by;
}

/** @param {Api} api @param {Contact} seen @returns {import("../ui/conflict.js").Target<Contact>} */
function target(api, seen) {
  /** @param {Contact} contact */
  const essence = ({ facts }) =>
    Object.fromEntries(Object.entries(facts).map(([name, { kind, value }]) => [name, { kind, value }]));
  return { api, seen, essence, consent: "Make my change on top of these" };
}

/**
 * Sets or removes one fact. A put replaces them all, so it carries the others too.
 * @param {Api} api
 * @param {Contact} contact
 * @param {string} name
 * @param {{kind: string, value: unknown}} [fact]
 */
async function change(api, { facts }, name, fact) {
  /** @type {Contact} */
  const left = await api.put({ facts: { ...facts, [name]: fact } });
  if (!Object.keys(left.facts).length) leaveFor(to(["contacts"]));
}

/** @param {Api} api @param {Contact} contact @param {string} [known] The fact's name, unless it is new. */
function correct(api, contact, known) {
  const fact = known ? contact.facts[known] : undefined;
  const value = fact ? fact.value : "";
  const isText = typeof value === "string";
  const kinds = KINDS.map((kind) => [kind, capital(kind)]);
  askToChange(target(api, contact), {
    title: known ? `Correct ${known}` : "Add a fact",
    body: [
      !known && field("Name", input("name")),
      field("Kind", select("kind", kinds, fact?.kind)),
      field("Value", textArea("value", isText ? value : stringify(value, 2))),
      checkbox("json", "The value is JSON", { checked: !isText }),
    ],
    confirm: "Save",
    run: async (entered, api, current) => {
      const name = known ?? entered.text("name").trim();
      if (!known && Object.hasOwn(contact.facts, name)) {
        throw new Error("The contact has a fact of that name. Choose another, or correct that one.");
      }
      await change(api, current, name, {
        kind: entered.text("kind"),
        value: entered.has("json") ? entered.json("value") : entered.text("value"),
      });
      announce("Saved");
    },
  });
}

/** @param {Api} api @param {Contact} contact @param {string} name */
function forget(api, contact, name) {
  askToChange(target(api, contact), {
    title: `Forget ${name}?`,
    body: h("p", "Workflows no longer see this fact."),
    confirm: "Forget",
    isDangerous: true,
    run: (_, api, current) => change(api, current, name).then(() => announce("Forgotten")),
  });
}

/** @param {Api} api @param {Contact} contact */
function erase(api, contact) {
  askToDelete(target(api, contact), {
    title: "Erase this contact?",
    loss: [
      "Every fact about ",
      h("strong", contact.key),
      " is removed. This cannot be undone. Instances are erased separately.",
    ],
    verb: "Erase",
    done: "Erased",
    afterwards: () => leaveFor(to(["contacts"])),
  });
}
