// One step: where the instance stands, what it can read, and what it proposes.

import type * as z from "zod";
import type { Kind, Members, RepeatingTimer, Source, Timer } from "./parts.ts";

// Times and durations are milliseconds.
export const seconds = (count: number): number => count * 1000;
export const minutes = (count: number): number => seconds(count * 60);
export const hours = (count: number): number => minutes(count * 60);
export const days = (count: number): number => hours(count * 24);

/** Thrown when the event is not acceptable. Its sender is told why, and nothing changes. */
export class Refusal extends Error {}

/** Thrown when the workflow cannot decide. The host keeps the event, and blocks the instance. */
export class Fault extends Error {}

export interface OpenEffect {
  readonly id: string;
  readonly kind: string;
  readonly label: string;
  readonly status: string;
  readonly extra?: string | null | undefined;
}

/** The records `instance` and `event` of the WIT, as far as they are used. */
export interface Instance {
  key: string;
  state: string;
  data: string;
  revision: bigint;
  enteredAt: bigint;
  openEffects: OpenEffect[];
  extra?: string | null | undefined;
}

export interface Event {
  id: string;
  type: string;
  data: string;
}

export type Read = (source: string, key: string, fields: string[]) => string | null | undefined;

/** A group of effects. It closes with the step, unless `more` is called. */
export interface Group {
  readonly name: string;
  /** Keeps it open. The host sends `host.more` when there is room for further members. */
  more(): void;
}

export interface Options {
  group?: Group;
  notBefore?: number;
  expiresAt?: number;
  window?: { zone: string; from: string; to: string; days?: string[] };
  after?: { kind: string; label: string };
  attach?: { source: string; key: string; fields?: string[] }[];
}

/** `value` as a `T`. The complaint says what was expected and not what was found, since the host stores it. */
export function decode<T>(type: z.ZodType<T>, value: unknown, what: string, Complaint = Fault): T {
  const result = type.safeParse(value);
  if (result.success) return result.data;
  const problems = result.error.issues.map(({ path, message }) => `at \`/${path.join("/")}\`: ${message}`);
  throw new Complaint(`${what} cannot be read: ${problems.join("; ")}`);
}

export const pointer = (field: string): string => `/${field.replaceAll("~", "~0").replaceAll("/", "~1")}`;

const rfc3339 = (time?: number) => (time === undefined ? undefined : new Date(time).toISOString());

export class Step<State extends string, Data = null> {
  readonly key: string;
  readonly state: State;
  /** Which run of the instance this is, from 1. */
  readonly run: number;
  readonly revision: number;
  readonly enteredAt: number;
  readonly now: number;
  readonly eventId: string;
  readonly openEffects: (OpenEffect & { readonly mayHaveBeenApplied: boolean; readonly group: string | undefined })[];
  /** What the instance remembers. Change it in place, or replace it. */
  data: Data;
  /** What has been proposed so far, as the WIT has it. */
  readonly proposed = {
    effects: [] as { kind: string; label: string; payload: string; options: string }[],
    withdraw: [] as string[],
    timers: [] as { name: string; at: bigint | undefined; options?: string }[],
  };
  /** The groups that it has opened, and those of them that stay open. */
  readonly options = { groups: [] as string[], more: [] as string[] };
  readonly #read: Read;
  readonly #isFromHost: boolean;

  constructor(now: bigint, instance: Instance, data: Data, event: Event, read: Read) {
    this.key = instance.key;
    this.state = instance.state as State;
    this.run = JSON.parse(instance.extra ?? "{}").run ?? 1;
    this.revision = Number(instance.revision);
    this.enteredAt = Number(instance.enteredAt);
    this.now = Number(now);
    this.eventId = event.id;
    this.openEffects = instance.openEffects.map((effect) => ({
      ...effect,
      group: JSON.parse(effect.extra ?? "{}").group,
      mayHaveBeenApplied: !["awaiting_approval", "pending"].includes(effect.status),
    }));
    this.data = data;
    this.#read = read;
    this.#isFromHost = event.type.includes(":");
  }

  /** The record as it is now. The read, even of nothing, is evidence for this step's effects. */
  get<T>(source: Source<T>, key: string): T | undefined {
    const answer = this.#read(source.name, key, source.fields.map(pointer));
    if (typeof answer !== "string") return undefined;
    const found: Members = JSON.parse(answer);
    const members = source.fields.map((field) => [field, found[pointer(field)]]);
    return decode(source.record, Object.fromEntries(members), `a record of \`${source.name}\``);
  }

  /** A record that has to exist. Without it a sender's event is refused, and the host's own is kept. */
  require<T>(source: Source<T>, key: string): T {
    const record = this.get(source, key);
    if (record !== undefined) return record;
    throw new (this.#isFromHost ? Fault : Refusal)(`\`${source.name}\` has no record \`${key}\``);
  }

  /** Has the host send this once the step has committed, provided that what was read still holds. */
  declare<P>(kind: Kind<P>, label: string, payload: NoInfer<P>, given: Options = {}): void {
    const { notBefore, expiresAt, group, ...rest } = given;
    const times = { not_before: rfc3339(notBefore), expires_at: rfc3339(expiresAt) };
    const options = JSON.stringify({ ...rest, ...times, group: group?.name });
    this.proposed.effects.push({ kind: kind.name, label, payload: JSON.stringify(payload), options });
  }

  /** Opens the group, or adds to it if an earlier step kept it open. It joins even if it gets no member. */
  group(name: string): Group {
    const add = (names: string[]): void => {
      if (!names.includes(name)) names.push(name);
    };
    add(this.options.groups);
    return { name, more: () => add(this.options.more) };
  }

  withdraw(effect: OpenEffect): void {
    this.proposed.withdraw.push(effect.id);
  }

  /** Sets a timer that outlasts the state, in place of any of its name. */
  setTimer(timer: Timer, at: number): void {
    this.proposed.timers.push({ name: timer.name, at: BigInt(Math.ceil(at)) });
  }

  /** Sets a timer to fire at each time that the `cron` expression names in `zone`, until it is cleared or set again. */
  repeatTimer(timer: RepeatingTimer, cron: string, zone: string): void {
    this.proposed.timers.push({ name: timer.name, at: undefined, options: JSON.stringify({ cron, zone }) });
  }

  clearTimer(timer: Timer): void {
    this.proposed.timers.push({ name: timer.name, at: undefined });
  }
}
