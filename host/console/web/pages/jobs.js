// The tenant's jobs. With `new` in its query, the page starts one.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { to } from "../place.js";
import { listing } from "../ui/listing.js";
import { badge, empty, heading, rowLink, statusBadge } from "../ui/parts.js";
import { grouped, relative, sentence } from "../ui/text.js";
import { allowedActions, newJobPage } from "./job-form.js";
import { jobProgress } from "./job-progress.js";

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
    ["Status", (job) => h("span.cluster", statusBadge(job.status), failures(job))],
    ["Progress", jobProgress],
    ["Started", ({ by, created_at }) => [relative(created_at), h("div.muted", `by ${by}`)]],
  ];
  const actions = first && h("a.button.primary", { href: to(["jobs"], { new: first }) }, "Start a job…");
  const lead = "Those that run, and those that have ended in the last 30 days.";
  return [heading({ title: "Jobs", lead, actions }), await listing(load, nothing, columns, 2)];
}

/** @param {BulkJob} job */
function failures({ failed }) {
  return failed > 0 && badge(`${grouped(failed)} failed`, "bad");
}
