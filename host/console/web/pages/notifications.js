// Notifications: whom each tells of which tasks, what it has sent, and whom it could not reach.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { go, leaveFor, to } from "../place.js";
import { may } from "../session.js";
import { askToChange, askToDelete } from "../ui/conflict.js";
import { announce } from "../ui/feedback.js";
import { ask, field, input, jsonField } from "../ui/forms.js";
import { listing } from "../ui/listing.js";
import { growing } from "../ui/live.js";
import {
  badge,
  button,
  callout,
  card,
  chip,
  chips,
  columns,
  empty,
  heading,
  none,
  padded,
  properties,
  rowLink,
  statusBadge,
  table,
} from "../ui/parts.js";
import { capital, counted, moment, sentence } from "../ui/text.js";

/** @typedef {import("../api.js").Api} Api */

const EXAMPLE = { on: ["approval", "handoff", "exception", "overdue"], connector: "mail" };
const HINT = "It may also have to, channel, remind, escalate, digest, and the filters workflow, kind and reason.";

/** @type {Page} */
export async function notificationsPage({ tenant }) {
  const api = tenantApi(tenant).at("notifications");
  /** @type {(most: number) => Promise<List<TaskNotification>>} */
  const load = (most) => api.list({}, most);
  const nothing = empty("notifications", "No notifications yet", "Without one, someone has to watch the tasks.");
  const list = await listing(load, nothing, [
    ["Name", (it) => h("span.cluster", rowLink(to(["notifications", it.name]), it.name), badges(it))],
    ["On", ({ on }) => chips(on)],
    ["Through", ({ connector, channel }) => [connector, channel && [" ", h("span.muted", channel)]]],
    ["Reminds", (it) => reminders(it) ?? none()],
    ["Escalates", (it) => escalation(it) ?? none()],
  ]);
  const actions = may("admin") && button("Add a notification…", () => add(api), "primary");
  return [heading({ title: "Notifications", lead: "Messages that tell people of their tasks.", actions }), list];
}

/** @type {Page} */
export function notificationPage({ tenant, path: [, name] }) {
  const api = tenantApi(tenant).at("notifications", name);
  /** @type {(most: number) => Promise<[TaskNotification, List<NotificationMessage>]>} */
  const load = (most) => Promise.all([api.get(), api.at("messages").list({}, most)]);
  return growing(load, ([notification, { items, next }], more) => [
    heading({
      trail: [["Notifications", to(["notifications"])]],
      title: name,
      actions: may("admin") && [
        button("Edit…", () => edit(api, notification)),
        button("Delete…", () => remove(api, notification), "quiet"),
      ],
    }),
    problems("warn", "It may not work as it is meant to", notification.warnings.map(sentence)),
    problems("bad", "Not reached", (notification.unreached ?? []).map(failure)),
    columns(
      card(
        "Messages",
        items.length ? [messagesTable(items), next && more()] : padded(none("None yet.")),
        "newest first",
      ),
      card("Details", padded(details(notification))),
    ),
  ]);
}

/** @param {TaskNotification} notification */
function badges({ warnings }) {
  return warnings.length > 0 && badge(counted(warnings.length, "warning"), "warn");
}

/** @param {Tone} tone @param {string} title @param {Child[]} lines */
function problems(tone, title, lines) {
  return lines.length > 0 && callout(tone, title, ...lines.map((line) => h("p", line)));
}

/** @param {NotificationMessage} message */
function failure({ to, connector, detail }) {
  const isNamed = detail?.startsWith(`\`${to}\``);
  return [!isNamed && [chip(to ?? connector), " "], sentence(detail ?? "it failed")];
}

/** @param {TaskNotification} notification */
function reminders({ remind }) {
  return remind && `Every ${remind.every}${remind.times ? `, ${counted(remind.times, "time")}` : ""}`;
}

/** @param {TaskNotification} notification */
function escalation({ escalate }) {
  return escalate && `After ${escalate.after}, to ${escalate.to.join(", ")}`;
}

/** @param {TaskNotification} notification */
function details(notification) {
  const { on, connector, channel, workflow, kind, reason, digest } = notification;
  return properties([
    ["On", chips(on)],
    ["Connector", chip(connector)],
    ["Channel", channel],
    ["Also to", notification.to && chips(notification.to)],
    ["Workflows", workflow && chips(workflow)],
    ["Kinds", kind && chips(kind)],
    ["Reasons", reason && chips(reason)],
    ["Reminds", reminders(notification)],
    ["Escalates", escalation(notification)],
    ["Digest", `After ${counted(digest.after, "message")} in ${digest.every}`],
  ]);
}

/** @param {NotificationMessage[]} messages */
function messagesTable(messages) {
  const about = (/** @type {NotificationMessage} */ { event, task, tasks }) =>
    task ? h("a", { href: to(["tasks", task]) }, capital(event)) : `Digest of ${counted(tasks, "task")}`;
  const outcome = (/** @type {NotificationMessage} */ { status, detail }) => [
    status === "succeeded" ? badge("Sent", "good") : statusBadge(status),
    detail && h("p", sentence(detail)),
  ];
  return table(messages, [
    ["To", (message) => message.to ?? message.connector],
    ["About", about],
    ["When", ({ at }) => moment(at)],
    ["Outcome", outcome],
  ]);
}

/** @param {Api} api The list of notifications. */
function add(api) {
  ask({
    title: "Add a notification",
    body: [field("Name", input("name")), jsonField("Settings", "settings", EXAMPLE, HINT)],
    confirm: "Save",
    run: async (entered) => {
      const name = entered.text("name").trim();
      await api.at(name).create(entered.json("settings"));
      go(to(["notifications", name]));
      announce("Saved");
    },
  });
}

/** @param {Api} api @param {TaskNotification} notification */
function edit(api, notification) {
  askToChange(
    { api, seen: notification, essence: settingsOf, consent: "Save my text over these changes" },
    {
      title: `Edit ${notification.name}`,
      body: jsonField("Settings", "settings", settingsOf(notification), HINT),
      confirm: "Save",
      run: (entered, api) => api.put(entered.json("settings")).then(() => announce("Saved")),
    },
  );
}

/** @param {Api} api @param {TaskNotification} notification */
function remove(api, notification) {
  askToDelete(
    { api, seen: notification, essence: settingsOf },
    {
      title: "Delete this notification?",
      loss: "It sends nothing more, not even the messages that are waiting. Its tasks stay open.",
      afterwards: () => leaveFor(to(["notifications"])),
    },
  );
}

/** @param {TaskNotification} notification */
function settingsOf({ name, etag, warnings, unreached, ...settings }) {
  return settings;
}
