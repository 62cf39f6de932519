// What a workflow names: events, timers, sources and kinds of effect.

import * as z from "zod";

export type Members = Record<string, unknown>;

/** What an edge is taken on, and the data that its handler gets. */
export interface Trigger<T> {
  readonly type: string;
  readonly data: z.ZodType<T>;
  /** Its entry under `events`. The host's own events have none. */
  readonly entry?: Members;
  /** The host feature that it needs. */
  readonly requires?: string;
}

export interface Timer extends Trigger<unknown> {
  readonly name: string;
}

export interface RepeatingTimer extends Timer {
  readonly requires: "cron_timers";
}

export interface Source<T> {
  readonly name: string;
  readonly record: z.ZodType<T>;
  /** The members that are read. No other can make an effect stale. */
  readonly fields: string[];
}

/** An approver's refusal of an effect. */
export interface Denial {
  by: string;
  reason?: string | null | undefined;
}

export interface Ending<R> {
  id: string;
  label: string;
  revision: number;
  reason?: string | null | undefined;
  /** Who denied it and why, if that is how it failed. */
  denial?: Denial | null | undefined;
  response: R;
}

/** Who must approve an effect, and above which amount. */
export interface ApprovalRule {
  /** How many different people; by default one. */
  needs?: number;
  /** The rule applies only if the payload has more than this at the JSON pointer, or has no number there. */
  above?: Record<string, number>;
  /** Subjects, and groups as `group:NAME`; by default any operator. */
  approvers?: readonly string[];
  /** How long each approval lasts; by default `"24h"`. */
  valid_for?: string;
  /** Whoever sent the event that led to the effect may not approve it. */
  exclude_sender?: boolean;
}

/** A kind's optional members, as the definition has them. */
export interface Rules extends Members {
  /** Every rule that applies must be met, so a list makes tiers. */
  approval?: ApprovalRule | readonly ApprovalRule[];
  /** What approvers read, such as `"Refund {payload:/cents|money:EUR} for order {key}"`. */
  summary?: string;
}

export interface Kind<P, R = unknown> {
  readonly name: string;
  readonly payload: z.ZodType<P>;
  /** Its entry under `effects`. */
  readonly entry: Members;
  readonly succeeded: Trigger<Ending<R>>;
  readonly failed: Trigger<Ending<unknown>>;
  readonly stale: Trigger<Ending<unknown>>;
  readonly cancelled: Trigger<Ending<unknown>>;
}

export function schemaOf(type: z.ZodType): Members {
  return z.toJSONSchema(type, { io: "input", override: (it) => keepFlags(it.zodSchema, it.jsonSchema) });
}

/** Zod writes a pattern without its flags, so the host would refuse what Zod takes. */
function keepFlags(type: z.core.$ZodType, schema: z.core.JSONSchema.BaseSchema): void {
  for (const part of [type, ...(type._zod.def.checks ?? [])]) {
    const { pattern } = part._zod.def as { pattern?: RegExp };
    const flags = pattern?.flags.replace(/[^ims]/g, "");
    if (!pattern || !flags) continue;
    for (const place of [schema, ...(schema.allOf ?? [])]) {
      if (place.pattern === pattern.source) place.pattern = `(?${flags})${pattern.source}`;
    }
  }
}

export interface EventRules {
  /** It begins a new run if the instance is final. A workflow with such events is started by those alone. */
  starts?: true;
  early?: "hold";
  retain?: true;
}

/** An event from a sender. An object with no required member may also come without data. */
export function event<T>(type: string, data: z.ZodType<T>, rules: EventRules = {}): Trigger<T> {
  const schema = schemaOf(data);
  if (schema.type !== "object" || schema.required) return { type, data, entry: { ...rules, schema } };
  const entry = { ...rules, schema: { ...schema, type: ["object", "null"] } };
  return { type, data: z.preprocess((given) => given ?? {}, data), entry };
}

export function timer(name: string): Timer {
  return { name, type: `timer:${name}`, data: z.unknown() };
}

/** A timer that `step.repeatTimer` can set. */
export function repeatingTimer(name: string): RepeatingTimer {
  return { ...timer(name), requires: "cron_timers" };
}

/** A source, and what the workflow needs of its records. */
export function source<T>(name: string, record: z.ZodType<T> & { shape: object }): Source<T> {
  return { name, record, fields: Object.keys(record.shape) };
}

/** A kind of effect. With `output`, the host holds the provider's answer to it. */
export function effect<P, R = unknown>(
  name: string,
  connector: string,
  payload: z.ZodType<P>,
  output?: z.ZodType<R>,
): Kind<P, R> {
  const ending = <T>(status: string, response: z.ZodType<T>) => {
    const about = { id: z.string(), label: z.string(), revision: z.number(), reason: z.string().nullish() };
    const denial = z.object({ by: z.string(), reason: z.string().nullish() }).nullish();
    const data = z.object({ ...about, denial, response }) as z.ZodType<Ending<T>>;
    return { type: `effect:${name}:${status}`, data };
  };
  return {
    name,
    payload,
    entry: { connector, schema: schemaOf(payload), output: output && schemaOf(output) },
    succeeded: ending("succeeded", output ?? z.any()),
    failed: ending("failed", z.unknown()),
    stale: ending("stale", z.unknown()),
    cancelled: ending("cancelled", z.unknown()),
  };
}

/** A question for a model. Its answer is the `response` of `succeeded`. */
export function prompt<R>(name: string, answer: z.ZodType<R>, connector = "model") {
  return effect(name, connector, z.object({ instructions: z.string(), input: z.unknown().optional() }), answer);
}

/** An effect that opens a task for a person, and the events of its progress. */
export function handoff(name: string) {
  const text = z.string().optional();
  const payload = z.object({ question: z.string(), requested_at: text, owner: text, accept_within: text });
  const about = { id: z.string(), label: z.string(), revision: z.number() };
  const data = z.object({ ...about, owner: text.nullable(), at: text.nullable(), answer: z.unknown() });
  const task = (status: string) => ({ type: `task:${name}:${status}`, data });
  return {
    ...effect(name, "host:human", payload),
    assigned: task("assigned"),
    accepted: task("accepted"),
    declined: task("declined"),
    overdue: task("overdue"),
    completed: task("completed"),
  };
}
