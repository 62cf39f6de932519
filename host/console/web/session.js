// Who is signed in, and what time the host thinks it is.

import { Api, authorization, beforeEachChange, Problem } from "./api.js";
import { stringify } from "./json.js";
import { address, here } from "./place.js";

const whoami = new Api("whoami");

/** @type {Caller} */
export let caller = { subject: "", tenant: null, roles: [] };
let clock = { now: Date.now(), readAt: Date.now(), manual: false };

export async function identify() {
  caller = await whoami.get();
  await readClock();
  beforeEachChange(confirmCaller);
}

/** An embedder's cookie is shared by all tabs, so it may have become someone else's since the page was drawn. */
export async function confirmCaller() {
  /** @type {Caller} */
  const actual = await whoami.get();
  if (stringify(actual) === stringify(caller)) return;
  caller = actual;
  dispatchEvent(new Event("caller-changed"));
  throw new Problem(409, { detail: `nothing was done, because you are now signed in as \`${actual.subject}\`` });
}

/**
 * Asks the host whose a pasted token is.
 * @param {string} pasted
 * @returns {Promise<{token: string, holder: Caller}>}
 */
export async function examine(pasted) {
  const token = pasted.trim().replace(/^bearer\s+/i, "");
  if (!/^[ -~]+$/.test(token)) throw new Error("That is not a token. Copy it again, whole.");
  return { token, holder: await whoami.sending(authorization(token)).get() };
}

/** The tenant in view, unless the caller belongs to another. */
export function ownTenant() {
  return caller.tenant ?? here().tenant;
}

/** Like `to`, but it also leads out of a tenant that is not the caller's. @param {string[]} path @param {Query} [query] */
export function toOwn(path, query) {
  return `#/${address([ownTenant(), ...path], query)}`;
}

/**
 * Whether the caller has any of these roles. This only decides what is shown: the host checks again.
 * @param {Role[]} roles
 */
export function may(...roles) {
  return roles.some((role) => caller.roles.includes(role));
}

export async function readClock() {
  const { now, manual } = await new Api("clock").get();
  clock = { now: Date.parse(now), readAt: Date.now(), manual };
  return clock;
}

/** Workflow time, which a manual clock stops. */
export function now() {
  return clock.manual ? clock.now : clock.now + Date.now() - clock.readAt;
}
