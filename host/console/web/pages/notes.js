// Notes: policy that people write and workflows read.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { go, leaveFor, to } from "../place.js";
import { may } from "../session.js";
import { askToChange, askToDelete } from "../ui/conflict.js";
import { announce } from "../ui/feedback.js";
import { ask, field, input, jsonField } from "../ui/forms.js";
import { listing } from "../ui/listing.js";
import { growing } from "../ui/live.js";
import { badge, button, card, empty, heading, padded, rowLink } from "../ui/parts.js";
import { moment, relative } from "../ui/text.js";
import { code, fields, gist } from "../ui/values.js";

const CONSEQUENCE = "Unsent effects that rest on the version before will not be sent.";

/** @typedef {import("../api.js").Api} Api */

/** @type {Page} */
export async function notesPage({ tenant }) {
  const api = tenantApi(tenant).at("notes");
  /** @type {(most: number) => Promise<List<Note>>} */
  const load = (most) => api.list({}, most);
  const nothing = empty(
    "notes",
    "No notes yet",
    "Put a refund limit or a tone of voice here, and workflows read it from ",
    h("code", "host:notes"),
    ".",
  );
  const list = await listing(load, nothing, [
    ["Name", ({ name }) => rowLink(to(["notes", name]), name)],
    ["Value", ({ value }) => h("span.gist", gist(value))],
    ["Version", ({ version }) => version],
    ["Changed", ({ at, by }) => [relative(at), ` by ${by}`]],
  ]);
  const actions = may("admin") && button("Add a note…", () => add(api), "primary");
  return [
    heading({
      title: "Notes",
      lead: "Policy for every workflow. People write it, and workflows can only read it.",
      actions,
    }),
    list,
  ];
}

/** @type {Page} */
export function notePage({ tenant, path: [, name] }) {
  const api = tenantApi(tenant).at("notes", name);
  /** @param {number} most */
  const load = async (most) => {
    /** @type {[Note, List<Note>]} */
    const [current, { items, next }] = await Promise.all([api.get(), api.at("versions").list({}, most)]);
    return { current, earlier: items.filter(({ version }) => version < current.version), next };
  };
  return growing(
    load,
    ({ current, earlier, next }, more) => [
      heading({
        trail: [["Notes", to(["notes"])]],
        title: name,
        badges: badge(`Version ${current.version}`),
        actions: may("admin") && [
          button("Edit…", () => edit(api, current, current.value), "primary"),
          button("Delete…", () => remove(api, current), "quiet"),
        ],
      }),
      card("Now", padded(fields(current.value)), [moment(current.at), ` by ${current.by}`]),
      earlier.length > 0 &&
        card("Earlier versions", [
          h(
            "ul.rows",
            earlier.map((note) => version(api, current, note)),
          ),
          next && more(),
        ]),
    ],
    10,
  );
}

/** @param {Api} api @param {Note} current @param {Note} note */
function version(api, current, { version, value, by, at }) {
  const title = h("h3", `Version ${version}`, h("span.muted", " · ", moment(at), ` by ${by}`));
  return h(
    "li",
    h(
      "div.row-body",
      h("div.spread", title, may("admin") && button("Restore…", () => edit(api, current, value), "quiet")),
      code(value),
    ),
  );
}

/** @param {Api} api The list of notes. */
function add(api) {
  ask({
    title: "Add a note",
    body: [field("Name", input("name")), jsonField("Value", "value", {}, "Any JSON.")],
    confirm: "Save",
    run: async (entered) => {
      const name = entered.text("name").trim();
      await api.at(name).create(entered.json("value"));
      go(to(["notes", name]));
    },
  });
}

/** @param {Api} api @param {Note} current @param {unknown} value */
function edit(api, current, value) {
  askToChange(
    { ...target(api, current), consent: "Save my text as the next version" },
    {
      title: `Edit ${current.name}`,
      body: jsonField("Value", "value", value, `Any JSON. ${CONSEQUENCE}`),
      confirm: "Save",
      run: async (entered, api) => announce(`Saved as version ${(await api.put(entered.json("value"))).version}`),
    },
  );
}

/** @param {Api} api @param {Note} current */
function remove(api, current) {
  askToDelete(target(api, current), {
    title: "Delete this note?",
    loss: "All its versions go, and unsent effects that rest on it will not be sent.",
    afterwards: () => leaveFor(to(["notes"])),
  });
}

/** @param {Api} api @param {Note} seen @returns {import("../ui/conflict.js").Target<Note>} */
function target(api, seen) {
  return { api, seen, essence: ({ value, by }) => ({ value, "saved by": by }) };
}
