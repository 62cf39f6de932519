// Runs one step under Node, with no host. For time, providers and the host's rules, write a scenario.

import type { Members, Trigger } from "./parts.ts";
import { type OpenEffect, pointer, type Read } from "./step.ts";
import type { Workflow } from "./workflow.ts";

export interface Given<State, Data> {
  key: string;
  on: Trigger<unknown>;
  /** The event's data. */
  with?: unknown;
  state?: State;
  data?: Data;
  run?: number;
  now?: number;
  openEffects?: OpenEffect[];
  /** By source, and then by key. */
  records?: Record<string, Record<string, Members>>;
}

/** What the workflow proposes. A `Refusal` or a `Fault` is thrown. */
export function propose<State extends string, Data>(workflow: Workflow<State, Data>, given: Given<State, Data>) {
  const read: Read = (source, key) => {
    const record = given.records?.[source]?.[key];
    return record && JSON.stringify(Object.fromEntries(Object.entries(record).map(([at, it]) => [pointer(at), it])));
  };
  const now = BigInt(given.now ?? 0);
  const instance = {
    key: given.key,
    state: given.state ?? workflow.initial,
    data: JSON.stringify(given.data ?? null),
    revision: 0n,
    enteredAt: now,
    openEffects: given.openEffects ?? [],
    extra: JSON.stringify({ run: given.run }),
  };
  const event = { id: "event-1", type: given.on.type, data: JSON.stringify(given.with ?? null) };
  const { state, step } = workflow.decide(now, instance, event, read);
  const effects = step.proposed.effects.map(({ kind, label, payload }) => ({
    kind,
    label,
    payload: JSON.parse(payload),
  }));
  return { ...step.proposed, ...step.options, state, data: step.data, effects };
}
