// One job: how far it has come, and why what failed did.

import { tenantApi } from "../api.js";
import { h } from "../dom.js";
import { to, toInstance } from "../place.js";
import { may } from "../session.js";
import { actionButton, announce } from "../ui/feedback.js";
import { live } from "../ui/live.js";
import { callout, card, columns, heading, none, padded, properties, table } from "../ui/parts.js";
import { capital, counted, grouped, momentAndRelative, sentence } from "../ui/text.js";
import { erasureReport } from "./erasure.js";
import { jobBadges, jobProgress } from "./job-progress.js";

/** @type {Page} */
export function jobPage({ tenant, path: [, id] }) {
  const api = tenantApi(tenant).at("jobs", id);
  /** @type {() => Promise<BulkJob>} */
  const load = () => api.get();
  const stop = async () => {
    const { status } = await api.at("stop").post();
    announce(status === "stopped" ? "Stopped" : "The job had already ended");
  };
  /** @param {BulkJob} job */
  const draw = (job) => [
    heading({
      trail: [["Jobs", to(["jobs"])]],
      title: sentence(job.description),
      badges: jobBadges(job),
      actions: mayStop(job) && actionButton("Stop", stop),
    }),
    job.erased && notErased(job.erased),
    job.waiting && callout("warn", "The job is waiting", h("p", sentence(job.waiting))),
    job.stopped && callout("warn", "The job was stopped", h("p", sentence(job.stopped.detail))),
    card(null, padded(jobProgress(job))),
    tiles(job),
    columns(
      [failuresCard(job), job.erased && erasureReport(job.erased)],
      [job.failed > 0 && card("Reasons", padded(reasons(job))), card("Details", padded(details(job)))],
    ),
  ];
  return live(load, draw, { everySeconds: 1 });
}

/** @param {BulkJob} job */
function mayStop({ status, action }) {
  return status === "running" && (may("operate") || (action === "send" && may("send")));
}

/** @param {ErasureReport} report */
function notErased({ held, remaining }) {
  const mentions = remaining.reduce((sum, { count }) => sum + count, 0);
  if (!held && !mentions) return null;
  const left = [
    held > 0 && `${counted(held, "instance")} with an effect in doubt`,
    mentions > 0 && `${counted(mentions, "other record")} with the value`,
  ];
  const advice = h("p", "See what is left on the ", h("a", { href: to(["erasure"]) }, "Erasure page"), ".");
  return callout("warn", `Not erased: ${left.filter(Boolean).join(", and ")}`, advice);
}

/** @param {BulkJob} job */
function tiles({ total, done, failed, skipped }) {
  /** @param {[string, number]} figure */
  const tile = ([label, count]) =>
    h(label === "failed" && count ? "div.tile.alarming" : "div.tile", h("span", label), h("strong", grouped(count)));
  return h("div.tiles.four", Object.entries({ selected: total, done, failed, skipped }).map(tile));
}

/** @param {BulkJob} job */
function reasons(job) {
  return properties(job.reasons.map(({ reason, count }) => [capital(reason), grouped(count)]));
}

/** @param {BulkJob} job */
function details({ id, action, select, by, created_at, finished_at }) {
  const workflow = select?.workflow;
  return properties([
    ["Id", h("span.id", id)],
    ["Data", action === "send" && none("Not shown, since it may name a person")],
    ["Workflow", workflow && h("a", { href: to(["workflows", workflow]) }, workflow)],
    ["Started by", by],
    ["Started", momentAndRelative(created_at)],
    ["Ended", finished_at && momentAndRelative(finished_at)],
  ]);
}

/** @param {BulkJob} job */
function failuresCard({ failed, failures = [] }) {
  if (!failures.length) return card("Failures", padded(none(failed ? "Their instances are gone." : "None.")));
  const rows = table(failures, [
    ["Instance", ({ workflow, key }) => (key === null ? workflow : h("a", { href: toInstance(workflow, key) }, key))],
    failures.some(({ target }) => target) && [
      "Id",
      ({ target }) => target && h("a.id", { href: to(["search"], { q: target }) }, target),
    ],
    ["Reason", ({ reason }) => h("span.nowrap", capital(reason))],
    ["Because", ({ detail }) => sentence(detail)],
  ]);
  return card("Failures", rows, failures.length < failed && `${failures.length} of ${grouped(failed)}`);
}
