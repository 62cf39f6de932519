// Why an instance does not move: the event that holds it up, and what it takes to debug that.

import { h } from "../dom.js";
import { stringify } from "../json.js";
import { to } from "../place.js";
import { may } from "../session.js";
import { actionButton } from "../ui/feedback.js";
import { callout, chip } from "../ui/parts.js";
import { moment, relative, sentence } from "../ui/text.js";
import { block, code } from "../ui/values.js";
import { Buttons } from "./tasks/buttons.js";

/** @typedef {import("../api.js").Api} Api */

/**
 * @param {Api} api The instance's.
 * @param {Instance} instance
 * @param {Waiting[]} inbox
 * @param {Task | undefined} task The stall's.
 */
export function stallNotice(api, { key, status, stall }, inbox, task) {
  // A pause has a notice of its own.
  if (!stall || stall.reason === "paused") return null;
  const { detail, since, retry_at, event, log } = stall;
  const isBlocked = status === "blocked";
  const isGuestsFault = isBlocked && stall.reason !== "loop";
  const data = inbox.find(({ id }) => id === event?.id)?.data;
  const buttons = task && may("operate") && new Buttons(task);
  return callout(
    isBlocked ? "bad" : "warn",
    `${isBlocked ? "This instance is blocked" : "An event is waiting"}, and nothing is sent meanwhile`,
    h("p", sentence(detail)),
    log && block(log),
    event && h("p", "The event is ", chip(event.type), " ", h("span.id", event.id)),
    data !== undefined && h("details", { "data-key": "blocking" }, h("summary", "Its data"), code(data)),
    h("p.muted", "Since ", moment(since), retry_at && [". The host tries again ", relative(retry_at)], "."),
    h(
      "div.cluster",
      buttons && [buttons.retry(), buttons.skip()],
      isGuestsFault && may("admin") && actionButton("Download the export", () => download(api, key)),
      task && h("a.button.quiet", { href: to(["tasks", task.id]) }, "Open the task"),
    ),
  );
}

/** @param {Api} api @param {string} key */
async function download(api, key) {
  const file = new Blob([stringify(await api.at("export").get(), 2), "\n"], { type: "application/json" });
  const href = URL.createObjectURL(file);
  h("a", { href, download: `${key}.export.json` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
