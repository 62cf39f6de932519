// Sends an action on a task. If its answer is lost, this finds out from the task what happened, and never sends it again.

import { hasStatus, Problem, tenantApi } from "../../api.js";
import { h } from "../../dom.js";
import { here } from "../../place.js";
import { caller } from "../../session.js";
import { announceOutcome, Verdict } from "../../ui/feedback.js";
import { refresh } from "../../ui/live.js";
import { nameOf, outcomeOf } from "./wording.js";

/** After this long without an answer, the task is asked. */
const SILENCE_SECONDS = 15;
/** The pauses before each look, while the person waits. The request may still be on its way. */
const EARLY_PAUSES = [0, 0.5, 1.5];
/** The pause before each later look. These go on until the host has answered this many. */
const LATE_PAUSE = 3;
const LATE_LOOKS = 10;
const NOT_DONE = "That has not been done";

/** @typedef {{action: TaskActionName, body?: {owner?: string, [member: string]: unknown}}} Request */

/** The last request about each task that is still being looked for. @type {Map<string, Inquiry>} */
const watched = new Map();

/** Those of the tenant in view. */
export function tasksApi() {
  return tenantApi(here().tenant).at("tasks");
}

/**
 * Acts only on the task as it was `seen`, and returns it as it then is.
 * @param {Task} seen
 * @param {Request} request
 * @returns {Promise<Task>}
 */
export async function perform(seen, request) {
  const inquiry = new Inquiry(seen, request);
  watched.delete(seen.id);
  try {
    const answer = inquiry.api.ifMatch(seen.etag).at(request.action).post(request.body);
    return await Promise.race([answer, silence()]);
  } catch (error) {
    if (isLost(error)) return inquiry.findOut(error);
    // A browser repeats a request whose connection broke, and the host then refuses the second one.
    const isRepeat = hasStatus(error, 412) || (hasStatus(error, 409) && error.code === "already_approved");
    const done = isRepeat && (await inquiry.look().catch(() => null));
    if (done) return done;
    throw error;
  }
}

/** Says how an action went, and on which task. @param {TaskActionName} action @param {Task} task */
export function announceResult(action, task) {
  announceOutcome(outcomeOf(action, task), about(task));
}

/** @param {Task} task */
function about(task) {
  return h("p.about", nameOf(task));
}

/** Asks a task whether one request has changed it. */
class Inquiry {
  subject = caller.subject;
  tasks = tasksApi();

  /** @param {Task} seen @param {Request} request */
  constructor(seen, request) {
    this.api = this.tasks.at(seen.id);
    this.seen = seen;
    this.request = request;
  }

  /** @param {Problem} loss */
  async findOut(loss) {
    let hasAnswered = false;
    for (const seconds of EARLY_PAUSES) {
      await pause(seconds);
      const found = await this.look().catch(unlessLost);
      if (found) return found;
      hasAnswered = found === null;
    }
    const cause = loss.status ? loss.message : "the host did not answer";
    const notDone = new Verdict("bad", NOT_DONE, `${cause}, and the task is as it was. You can try again.`);
    this.watch(hasAnswered ? null : notDone);
    if (hasAnswered) throw notDone;
    throw new Verdict("warn", "It is not known yet whether that was done", `${cause}. This page keeps asking.`);
  }

  /** Goes on asking while the person does other things. @param {Verdict | null} untold What to say if nothing has changed. */
  async watch(untold) {
    const { id } = this.seen;
    watched.set(id, this);
    try {
      for (let looks = 0; looks < LATE_LOOKS; ) {
        await pause(LATE_PAUSE);
        if (watched.get(id) !== this) return;
        const found = await this.look().catch(unlessLost);
        if (found) return announceResult(this.request.action, found);
        if (found === undefined) continue;
        if (untold && looks === 0) this.tell(untold);
        looks += 1;
      }
    } catch (error) {
      if (error instanceof Verdict) this.tell(error);
    } finally {
      if (watched.get(id) === this) watched.delete(id);
      await refresh();
    }
  }

  /** The person may be on another page by now. @param {Verdict} verdict */
  tell({ tone, title, message }) {
    announceOutcome({ tone, title, detail: message }, about(this.seen));
  }

  /** The task if the request has taken effect, and null if it still could. @returns {Promise<Task | null>} */
  async look() {
    /** @type {Task} */
    const task = await Promise.race([this.api.get(), silence()]);
    if (this.hasTakenEffect(task)) return this.request.action === "retry" ? this.withOutcomeOfRetry(task) : task;
    if (!task.finished_at) return null;
    throw new Verdict("bad", NOT_DONE, `the task is ${task.status}: ${task.resolution}`);
  }

  /** @param {Task} task */
  hasTakenEffect({ status, owner, approvals, denial, resolution }) {
    const { seen, subject, request } = this;
    const finishedAs = (/** @type {string} */ verb) => resolution === `${verb} by \`${subject}\``;
    const checks = {
      approve: () => approvals.some(({ by }) => by === subject),
      recheck: () => status === "withdrawn",
      deny: () => denial?.by === subject,
      assign: () => owner === request.body?.owner && (owner !== seen.owner || status === "assigned"),
      accept: () => owner === subject && status === "accepted",
      decline: () => status === "open",
      complete: () => finishedAs("completed"),
      resolve: () => finishedAs(request.body?.applied ? "resolved as applied" : "resolved as not applied"),
      retry: () => finishedAs("retried"),
      skip: () => finishedAs("skipped"),
    };
    return checks[request.action]();
  }

  /** The lost answer told how it went. So does the exception that follows. @param {Task} task @returns {Promise<Task>} */
  async withOutcomeOfRetry(task) {
    if (!task.replaced_by) return task;
    /** @type {Task} */
    const next = await this.tasks.at(task.replaced_by).get();
    return { ...task, retried: { outcome: "failed", detail: next.question } };
  }
}

/** A proxy's error, or the host's own, may follow a commit. @param {unknown} error @returns {error is Problem} */
function isLost(error) {
  return error instanceof Problem && (error.status === 0 || error.status >= 500);
}

/** @param {unknown} error */
function unlessLost(error) {
  if (!isLost(error)) throw error;
  return undefined;
}

/** @returns {Promise<never>} */
async function silence() {
  await pause(SILENCE_SECONDS);
  throw new Problem(0, { detail: "the host did not answer" });
}

/** @param {number} seconds */
function pause(seconds) {
  return new Promise((resolve) => setTimeout(resolve, seconds * 1000));
}
