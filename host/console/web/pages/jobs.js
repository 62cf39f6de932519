// The tenant's jobs. With `new` in its query, the page starts one.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { to } from "../place.js";
import { listing } from "../ui/listing.js";
import { empty, heading, rowLink } from "../ui/parts.js";
import { relative, sentence } from "../ui/text.js";
import { allowedActions, newJobPage } from "./job-form.js";
import { jobBadges, jobProgress } from "./job-progress.js";

/** @type {Page} */
export async function jobsPage(place) {
  const [first] = allowedActions();
  if (place.query.new && first) return newJobPage(place);
  const api = tenantApi(place.tenant).at("jobs");
  /** @type {(most: number) => Promise<List<BulkJob>>} */
  const load = (most) => api.list({}, most);
  const nothing = empty("jobs", "No jobs yet", "A job does one thing to many instances, tasks or failed effects.");
  /** @type {Column<BulkJob>[]} */
  const columns = [
    ["Job", ({ id, description }) => rowLink(to(["jobs", id]), sentence(description))],
    ["Status", jobBadges],
    ["Progress", jobProgress],
    ["Started", ({ by, created_at }) => [relative(created_at), h("div.muted", `by ${by}`)]],
  ];
  const actions = first && h("a.button.primary", { href: to(["jobs"], { new: first }) }, "Start a job…");
  const lead = "Those that run, and those that have ended in the last 30 days.";
  return [heading({ title: "Jobs", lead, actions }), await listing(load, nothing, columns, 2)];
}
