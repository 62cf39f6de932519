// The people who approve and take on tasks, and their groups.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { to } from "../place.js";
import { may } from "../session.js";
import { askToChange } from "../ui/conflict.js";
import { announce } from "../ui/feedback.js";
import { ask, checkbox, field, filters, input, searchFilter, textArea } from "../ui/forms.js";
import { listing } from "../ui/listing.js";
import { button, chip, chips, empty, heading, none } from "../ui/parts.js";
import { counted } from "../ui/text.js";
import { ROLES } from "./tokens.js";

/**
 * @typedef {import("../api.js").Api} Api
 * @typedef {import("../ui/forms.js").Entered} Entered
 */

/** @type {Page} */
export async function peoplePage({ tenant, query: { group, q } }) {
  const api = tenantApi(tenant).at("people");
  /** @type {(most: number) => Promise<List<Person>>} */
  const load = (most) => api.list({ group, q }, most);
  const list = await listing(load, nothing(Boolean(group || q)), [
    ["Subject", ({ subject }) => h("span.medium", subject)],
    ["Email", ({ email }) => email ?? none("Gets no mail")],
    ["Groups", ({ groups }) => (groups.length ? h("span.cluster", groups.map(groupLink)) : none())],
    ["Roles", ({ roles }) => chips(roles)],
    may("admin") && [
      "",
      (person) => [button("Edit…", () => edit(api, person)), button("Remove…", () => remove(api, person), "quiet")],
    ],
  ]);
  return [
    heading({
      title: "People",
      lead: "Who approves and takes on tasks, and the groups that they are in.",
      actions: may("admin") && button("Add a person…", () => add(api), "primary"),
    }),
    h(
      "div.toolbar",
      filters([searchFilter("q", "Subject or address", q), searchFilter("group", "In the group", group)]),
    ),
    list,
  ];
}

/** @param {boolean} isFiltered */
function nothing(isFiltered) {
  if (isFiltered) return empty("search", "Nobody matches", h("a", { href: to(["people"]) }, "Clear the filters"));
  return empty(
    "people",
    "No people yet",
    "Add them, then name a group as approver or owner with ",
    h("code", "group:NAME"),
    ".",
  );
}

/** @param {string} group */
function groupLink(group) {
  return h("a", { href: to(["people"], { group }) }, chip(group));
}

/** @param {Pick<Person, "email" | "groups" | "roles">} person */
function fields({ email, groups, roles }) {
  const boxes = Object.entries(ROLES).map(([role, meaning]) =>
    checkbox("roles", [role, none(` · ${meaning}`)], { value: role, checked: roles.some((held) => held === role) }),
  );
  const address = input("email", { required: false, inputmode: "email", value: email ?? "" });
  return [
    field("Email", address, "Where their notifications go. Leave it empty if the subject is their address."),
    field("Groups", textArea("groups", groups.join("\n"), { required: false }), "One on each line."),
    h("fieldset", h("legend", "Roles"), boxes),
  ];
}

/** @param {Entered} entered */
function read(entered) {
  const lines = entered.text("groups").split("\n");
  return {
    email: entered.text("email").trim() || null,
    groups: lines.map((line) => line.trim()).filter(Boolean),
    roles: entered.getAll("roles").map(String),
  };
}

/** @param {Api} api */
function add(api) {
  ask({
    title: "Add a person",
    body: [
      field("Subject", input("subject"), "The name that they approve and accept under, such as their mail address."),
      fields({ email: null, groups: [], roles: ["operate"] }),
    ],
    confirm: "Save",
    run: async (entered) => report("Saved", await api.at(entered.text("subject").trim()).create(read(entered))),
  });
}

/** @param {Api} api @param {Person} person */
function edit(api, person) {
  askToChange(
    { ...target(api, person), consent: "Make my change on top of these" },
    {
      title: `Edit ${person.subject}`,
      body: [
        fields(person),
        h("p.muted", "Losing a group or the role operate revokes the approvals and reopens the tasks that rest on it."),
      ],
      confirm: "Save",
      run: async (entered, api, current) => {
        const wanted = read(entered);
        const change = await api.put({
          email: wanted.email === person.email ? current.email : wanted.email,
          groups: merge(person.groups, wanted.groups, current.groups),
          roles: merge(person.roles, wanted.roles, current.roles),
        });
        report("Saved", change);
      },
    },
  );
}

/**
 * Only what was changed in the form counts, so a group that was taken away meanwhile does not come back.
 * @param {string[]} seen @param {string[]} wanted @param {string[]} current
 */
function merge(seen, wanted, current) {
  const kept = current.filter((name) => wanted.includes(name) || !seen.includes(name));
  return [...kept, ...wanted.filter((name) => !seen.includes(name))];
}

/** @param {Api} api @param {Person} person */
function remove(api, person) {
  askToChange(
    { ...target(api, person), consent: "Remove them even so" },
    {
      title: `Remove ${person.subject}?`,
      body: h(
        "p",
        "Their tokens and unused approvals are revoked, and their tasks are reopened. Adding them again undoes none of that.",
      ),
      confirm: "Remove",
      isDangerous: true,
      run: async (_, api) => report("Removed", await api.delete({ report: "true" })),
    },
  );
}

/** @param {Api} api @param {Person} seen @returns {import("../ui/conflict.js").Target<Person>} */
function target(api, seen) {
  return { api: api.at(seen.subject), seen, essence: ({ email, groups, roles }) => ({ email, groups, roles }) };
}

/** @param {string} done @param {PersonChange} change */
function report(done, { warnings, revoked_tokens, reopened_tasks, stale_effects, reviewing }) {
  const parts = [
    done,
    revoked_tokens > 0 && `${counted(revoked_tokens, "token")} revoked`,
    reopened_tasks > 0 && `${counted(reopened_tasks, "task")} reopened`,
    stale_effects > 0 && `${counted(stale_effects, "approved effect")} stopped`,
  ];
  const unfinished = reviewing ? ["the host is still going through the tasks, and may reopen more"] : [];
  announce(parts.filter(Boolean).join(" · "), [...warnings, ...unfinished]);
}
