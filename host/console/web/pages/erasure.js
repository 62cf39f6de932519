// Erasing a person: what is held about them, and what an erasure has done.
// The value stays out of the page's address, so that the browser's history does not keep it.

import { tenantApi } from "../api.js";
import { fill, h } from "../dom.js";
import { go, to, toInstance } from "../place.js";
import { ask, checkbox, field, form, input } from "../ui/forms.js";
import {
  badge,
  button,
  callout,
  card,
  chip,
  chips,
  empty,
  heading,
  none,
  padded,
  properties,
  rowLink,
  statusBadge,
  table,
} from "../ui/parts.js";
import { capital, counted, grouped, relative } from "../ui/text.js";

/** @typedef {import("../api.js").Api} Api */

/** @type {Page} */
export function erasurePage({ tenant }) {
  const jobs = tenantApi(tenant).at("jobs");
  const result = h("div.stack", { "aria-live": "polite" });
  const lookUp = form(
    field("Person", input("value"), "A mail address, a customer's id, or whatever else your workflows know them by."),
    h("button.button.primary", "Look up"),
    async (entered) => {
      const value = entered.text("value").trim();
      result.replaceChildren();
      /** @type {{subject: SubjectView}} */
      const { subject } = await jobs.request("POST", { dry_run: "true" }, { erase_subject: value });
      fill(result, holdings(jobs, value, subject));
    },
  );
  return [
    heading({ title: "Erasure", lead: "See what is held about a person, in every workflow, and erase it." }),
    h("div.stack", card(null, padded(lookUp)), result),
  ];
}

/** @param {Api} jobs @param {string} value @param {SubjectView} held */
function holdings(jobs, value, held) {
  const { total, instances, contacts, people, total_deliveries, deliveries } = held;
  const eraseButton = button("Erase…", () => erase(jobs, value, held), "danger");
  const isEmpty = total + contacts.length + people.length + total_deliveries === 0;
  return [
    held.indexing &&
      callout("warn", "An index is still being filled", h("p", "There may be more. An erasure waits for it.")),
    isEmpty
      ? card(null, empty("erasure", "Nothing is filed under this value", "Erasing still takes it out of histories."))
      : [
          total > 0 && card("Instances", instanceTable(instances), shown(instances.length, total)),
          contacts.length > 0 && card("Contact", contactTable(contacts)),
          people.length > 0 && card("In the directory", padded(chips(people)), "Removed with their tokens"),
          total_deliveries > 0 &&
            card("Deliveries", deliveryTable(deliveries), shown(deliveries.length, total_deliveries)),
        ],
    h("p.muted", "Mentions in other records are not counted here. An erasure redacts them for good."),
    h("div.cluster", eraseButton),
  ];
}

/** @param {number} listed @param {number} total */
function shown(listed, total) {
  return listed < total ? `${listed} of ${grouped(total)}` : grouped(total);
}

/** @param {HeldInstance[]} instances */
function instanceTable(instances) {
  /** @param {HeldInstance} instance */
  const parts = ({ steps, effects, tasks, events }) =>
    Object.entries({ step: steps, effect: effects, task: tasks, "waiting event": events })
      .filter(([, count]) => count > 0)
      .map(([noun, count]) => counted(count, noun))
      .join(", ");
  return table(instances, [
    ["Key", ({ workflow, key }) => rowLink(toInstance(workflow, key), key)],
    ["Workflow", ({ workflow }) => workflow],
    ["State", ({ state }) => chip(state)],
    ["Status", ({ status, in_doubt }) => h("span.cluster", statusBadge(status), in_doubt && badge("In doubt", "warn"))],
    ["Has", parts],
  ]);
}

/** @param {SubjectView["contacts"]} contacts */
function contactTable(contacts) {
  return table(contacts, [
    ["Key", ({ key }) => rowLink(to(["contacts", key]), key)],
    ["Facts", ({ facts }) => chips(facts)],
  ]);
}

/** @param {SubjectView["deliveries"]} deliveries */
function deliveryTable(deliveries) {
  return table(deliveries, [
    ["Hook", ({ hook }) => hook],
    ["Event", ({ event }) => event ?? none()],
    ["Status", ({ status }) => statusBadge(status)],
    ["Received", ({ received_at }) => relative(received_at)],
  ]);
}

/** @param {Api} jobs @param {string} value @param {SubjectView} held */
function erase(jobs, value, { total, instances }) {
  const hasDoubt = instances.some(({ in_doubt }) => in_doubt);
  ask({
    title: "Erase this person?",
    body: [
      h(
        "p",
        "All that is held about ",
        h("strong", value),
        ` is removed, including ${counted(total, "instance")}. This cannot be undone.`,
      ),
      hasDoubt &&
        callout(
          "warn",
          "An effect is in doubt",
          h(
            "p",
            "Its instance stays until the effect is settled. Erasing it loses the record that it may have been applied.",
          ),
        ),
      (hasDoubt || instances.length < total) && checkbox("force", "Also erase instances with an effect in doubt"),
    ],
    confirm: "Erase",
    isDangerous: true,
    run: async (entered) => {
      const { id } = await jobs.post({ erase_subject: value, force: entered.has("force") });
      go(to(["jobs", id]));
    },
  });
}

/** What an erasure has done, for its job's page. @param {ErasureReport} report */
export function erasureReport({ instances, contacts, people, deliveries, redacted, remaining }) {
  const erased = properties([
    ["Instances", grouped(instances)],
    ["Contacts", grouped(contacts)],
    ["People", people > 0 && grouped(people)],
    ["Deliveries", grouped(deliveries)],
    ["Redacted", grouped(redacted)],
  ]);
  const mentions = table(remaining, [
    ["In", ({ what }) => capital(what)],
    ["Workflow", ({ workflow }) => workflow ?? none()],
    ["Records", ({ count }) => grouped(count)],
    ["Such as", ({ examples }) => chips(examples)],
  ]);
  return [
    card("Erased", padded(erased)),
    remaining.length > 0 && card("Still mentioned", mentions, "Not the host's to change"),
  ];
}
