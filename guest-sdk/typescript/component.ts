// Joins a workflow to the host. Only a component can import this.

import { read } from "stateward:workflow/facts@1.0.0";
import { getStderr } from "wasi:cli/stderr@0.2.0";
import { type Event, Fault, type Instance, Refusal } from "./step.ts";
import type { Workflow } from "./workflow.ts";

/** The most that WASI takes in one write. */
const CHUNK = 4096;

function shown(value: unknown): string {
  if (typeof value !== "object" || value instanceof Error) return String(value);
  try {
    return JSON.stringify(value);
  } catch {
    return String(value);
  }
}

function log(...values: unknown[]): void {
  // QuickJS has no TextEncoder either.
  const utf8 = unescape(encodeURIComponent(`${values.map(shown).join(" ")}\n`.toWellFormed()));
  const [bytes, stderr] = [Uint8Array.from(utf8, (byte) => byte.charCodeAt(0)), getStderr()];
  for (let at = 0; at < bytes.length; at += CHUNK) stderr.blockingWriteAndFlush(bytes.slice(at, at + CHUNK));
}

/** The interface `logic` of the WIT. Any error but a `Refusal` or a `Fault` is a trap, with its stack in the log. */
export function component<State extends string, Data>(workflow: Workflow<State, Data>) {
  globalThis.console ??= { debug: log, info: log, log, warn: log, error: log };
  return {
    describe: (): string => JSON.stringify(workflow.describe()),

    decide(now: bigint, instance: Instance, event: Event) {
      try {
        const { state, step } = workflow.decide(now, instance, event, read);
        const data = step.data === null ? undefined : JSON.stringify(step.data);
        const options = step.options.groups.length > 0 ? JSON.stringify(step.options) : undefined;
        return { ...step.proposed, state: state === step.state ? undefined : state, data, options };
      } catch (error) {
        if (error instanceof Refusal) throw { tag: "refused", val: error.message };
        if (error instanceof Fault) throw { tag: "fault", val: error.message };
        throw error;
      }
    },
  };
}
