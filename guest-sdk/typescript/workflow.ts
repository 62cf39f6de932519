// A workflow's edges, from which both its definition and its decisions follow.

import type * as z from "zod";
import { host } from "./instances.ts";
import { type Kind, type Members, type Rules, type Source, schemaOf, type Timer, type Trigger } from "./parts.ts";
import { decode, type Event, Fault, type Instance, type Read, Refusal, Step } from "./step.ts";

/** What decides on an edge, and all that the host will let it do. */
export interface Handler<State extends string, T = unknown, Data = null> {
  /** The sources that it must read. */
  readonly reads?: Source<unknown>[];
  /** Those that it reads on some paths only. */
  readonly mayRead?: Source<unknown>[];
  readonly effects?: Kind<unknown>[];
  /** Returns the next state, or `step.state` to stay. */
  readonly decide: (step: Step<State, Data>, data: T) => State;
}

/** `"*"` is every state that is not final, or for an effect every state. */
type States<State> = readonly State[] | "*";

interface Edge<State extends string, Data> {
  from: States<State>;
  on: Trigger<unknown>;
  to: readonly State[];
  handler: Handler<State, never, Data>;
}

const names = (parts: { name: string }[] = []) => [...new Set(parts.map((part) => part.name))].sort();

export class Workflow<State extends string, Data = null> {
  readonly initial: State;
  readonly #data: { type: z.ZodType<Data>; initial: Data } | undefined;
  readonly #edges: Edge<State, Data>[] = [];
  readonly #states = new Map<string, { final?: true; timers?: Record<string, string> }>();
  readonly #effects = new Map<string, Members>();
  readonly #more: Members = {};

  /** `data` is what each instance remembers, if anything. */
  constructor(initial: State, data?: { type: z.ZodType<Data>; initial: Data }) {
    this.initial = initial;
    this.#data = data;
    this.#state(initial);
  }

  edge<T>(from: States<State>, on: Trigger<T>, to: readonly State[], handler: Handler<State, T, Data>): this {
    for (const state of from === "*" ? to : [...from, ...to]) this.#state(state);
    this.#edges.push({ from, on, to, handler });
    return this;
  }

  /** An edge that needs no handler. */
  goto(from: States<State>, on: Trigger<unknown>, to: State): this {
    return this.edge(from, on, [to], { decide: () => to });
  }

  /** A timer that is armed on entering the state, and disarmed on leaving. */
  timer(state: State, timer: Timer, after: number): this {
    const entry = this.#state(state);
    entry.timers = { ...entry.timers, [timer.name]: `${Math.ceil(after)}ms` };
    return this;
  }

  finals(states: readonly State[]): this {
    for (const state of states) this.#state(state).final = true;
    return this;
  }

  /** Leaving `validIn` cancels the kind's effects. `rules` are more of its members, such as `approval` and `retry`. */
  effect(kind: Kind<unknown>, validIn: States<State>, rules: Rules = {}): this {
    this.#effects.set(kind.name, { ...kind.entry, ...rules, valid_in: validIn });
    return this;
  }

  /** Instances can be found by the value at this JSON pointer, as in `?where.NAME=VALUE`. */
  indexed(name: string, pointer: string): this {
    return this.with({ indexed: { ...(this.#more.indexed as Members | undefined), [name]: pointer } });
  }

  /** The values at these JSON pointers say whom an instance is about. Erasing such a person erases the instance. */
  subjects(pointers: readonly string[]): this {
    return this.with({ subjects: [...((this.#more.subjects as string[] | undefined) ?? []), ...pointers] });
  }

  /** More members for the definition, such as `revised_by`, `renamed` and `keep_for`. */
  with(members: Members): this {
    Object.assign(this.#more, members);
    return this;
  }

  describe(): Members {
    const sources = [...new Set(this.#edges.flatMap(({ handler: it }) => [it.reads ?? [], it.mayRead ?? []].flat()))];
    const record = (name: string) => {
      const schemas = sources.filter((source) => source.name === name).map((source) => schemaOf(source.record));
      return schemas.length === 1 ? schemas[0] : { allOf: schemas };
    };
    return {
      format: 1,
      requires: this.#requires(),
      initial: this.initial,
      states: Object.fromEntries(this.#states),
      events: Object.fromEntries(this.#edges.map(({ on }) => [on.type, on.entry])),
      edges: this.#edges.map(({ from, on, to, handler }) => {
        return { from, on: on.type, to, must_read: names(handler.reads), effects: names(handler.effects) };
      }),
      sources: names(sources),
      records: Object.fromEntries(names(sources).map((name) => [name, record(name)])),
      effects: Object.fromEntries(this.#effects),
      data_schema: this.#data && schemaOf(this.#data.type),
      ...this.#more,
    };
  }

  /** Takes one step, or throws a `Refusal` or a `Fault`. */
  decide(now: bigint, instance: Instance, event: Event, read: Read): { state: State; step: Step<State, Data> } {
    const step = new Step<State, Data>(now, instance, this.#stored(instance.data), event, read);
    const edge = this.#edges.find(
      ({ from, on }) => on.type === event.type && (from === "*" || from.includes(step.state)),
    );
    if (!edge) throw new Refusal(`no edge takes \`${event.type}\` in \`${step.state}\``);
    const data = decode(edge.on.data, JSON.parse(event.data), "the event's data", edge.on.entry ? Refusal : Fault);
    const state = edge.handler.decide(step, data as never);
    // That edge is how the definition comes to require groups.
    if (step.options.groups.length > 0 && !this.#edges.some(({ on }) => on.type === host.joined.type)) {
      throw new Fault("the step opens a group; add an edge on `host.joined`");
    }
    return { state, step };
  }

  /** Nothing if it needs no feature, so that it also runs on a host that does not know the member. */
  #requires(): string[] | undefined {
    const features = new Set(this.#edges.flatMap(({ on }) => on.requires ?? []));
    if (this.#edges.some(({ on }) => on.entry?.starts)) features.add("runs");
    if ([...this.#effects.values()].some((kind) => kind.connector === "host:child")) features.add("children");
    return features.size > 0 ? [...features].sort() : undefined;
  }

  #stored(text: string): Data {
    if (!this.#data) return null as Data;
    return decode(this.#data.type, JSON.parse(text) ?? this.#data.initial, "the instance's data");
  }

  #state(name: State) {
    const entry = this.#states.get(name) ?? {};
    this.#states.set(name, entry);
    return entry;
  }
}
