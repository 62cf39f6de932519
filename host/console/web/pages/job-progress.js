// How far a job has come.

import { h, svg } from "../dom.js";
import { badge, statusBadge } from "../ui/parts.js";
import { grouped } from "../ui/text.js";

/** A job is done even if some items failed, so those are named beside its status. @param {BulkJob} job */
export function jobBadges({ status, failed }) {
  return h("span.cluster", statusBadge(status), failed > 0 && badge(`${grouped(failed)} failed`, "bad"));
}

/** A bar with a stretch for what is done, what failed and what was skipped. @param {BulkJob} job */
export function jobProgress({ total, done, failed, skipped }) {
  const handled = done + failed + skipped;
  const words = `${grouped(handled)} of ${grouped(total)}`;
  const share = (/** @type {number} */ count) => `${(100 * count) / Math.max(total, 1)}%`;
  /** @param {string} name @param {number} from @param {number} count */
  const stretch = (name, from, count) => svg(`rect.${name}`, { x: share(from), width: share(count), height: "100%" });
  const meaning = { role: "progressbar", "aria-label": words, "aria-valuenow": handled, "aria-valuemax": total };
  const bar = svg(
    "svg.job-bar",
    meaning,
    stretch("job-done", 0, done),
    stretch("job-failed", done, failed),
    stretch("job-skipped", done + failed, skipped),
  );
  return h("div.job-progress", bar, h("span.muted.nowrap", words));
}
