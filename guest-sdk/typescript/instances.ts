// Work that spans instances: events for others, children, and the joins of groups.

import * as z from "zod";
import { effect, type Kind, type Trigger } from "./parts.ts";

export interface Message<T> {
  workflow: string;
  key: string;
  type: string;
  data: T;
}

export interface MessageKind<T, R = unknown> extends Kind<Message<T>, R> {
  /** The payload that sends `data` to the instance `key` of `workflow`. */
  to(workflow: string, key: string, data: T): Message<T>;
}

function message<T, R>(event: Trigger<T>, connector: string, response?: z.ZodType<R>): MessageKind<T, R> {
  const payload = z.object({ workflow: z.string(), key: z.string(), type: z.string(), data: event.data });
  const kind = effect(event.type, connector, payload as z.ZodType<Message<T>>, response);
  // The host writes the response itself, so it has no schema to hold it to.
  const entry = { ...kind.entry, output: undefined };
  return { ...kind, entry, to: (workflow, key, data) => ({ workflow, key, type: event.type, data }) };
}

/** An effect that delivers `event` to another instance, exactly once. Its kind is named after the event's type. */
export function tell<T>(event: Trigger<T>): MessageKind<T> {
  return message(event, "host:events");
}

/** Like `tell`, and it stays open until that instance is final. `data` is the type of the child's data. */
export function child<T, D = unknown>(event: Trigger<T>, data: z.ZodType<D> = z.any()) {
  return message(event, "host:child", z.object({ state: z.string(), data }).nullable());
}

function hostEvent<T>(name: string, requires: string, data: z.ZodType<T>): Trigger<T> {
  return { type: `host:${name}`, requires, data };
}

const text = z.string();
const count = z.number();

/** The host's events about groups and parents. */
export const host = {
  /** Every member of a closed group has ended. An edge on this also takes the members' endings. */
  joined: hostEvent(
    "joined",
    "groups",
    z.object({ group: text, succeeded: count, failed: count, stale: count, cancelled: count }),
  ),
  /** A group that was kept open has room. */
  more: hostEvent("more", "groups", z.object({ group: text, declared: count })),
  /** The parent no longer wants this instance's work. */
  cancelled: hostEvent("cancelled", "children", z.object({ workflow: text, key: text, effect: text, reason: text })),
};
