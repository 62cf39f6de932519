// Who is signed in, and what time the host thinks it is.

import { Api, authorization, beforeEachChange, Problem } from "./api.js";
import { stringify } from "./json.js";
import { address, here } from "./place.js";
import { currentToken } from "./token.js";

const whoami = new Api("whoami");

/** @type {Caller} */
export let caller = { subject: "", tenant: null, roles: [] };
let clock = { now: Date.now(), readAt: Date.now(), manual: false };

export async function identify() {
  caller = await whoami.get();
  await readClock();
  beforeEachChange(confirmCaller);
}

/** A session's or an embedder's cookie is shared by all tabs, so it may have become someone else's since the page was drawn. */
export async function confirmCaller() {
  /** @type {Caller} */
  const actual = await whoami.get();
  const essence = (/** @type {Caller} */ { subject, tenant, roles }) => stringify([subject, tenant, roles]);
  if (essence(actual) === essence(caller)) return;
  caller = actual;
  dispatchEvent(new Event("caller-changed"));
  throw new Problem(409, { detail: `nothing was done, because you are now signed in as \`${actual.subject}\`` });
}

/** An embedder signs its users out itself. */
export function canSignOut() {
  return Boolean(currentToken() || caller.session_expires_at);
}

/** Also under a token, which may hide a session that the next person at this browser would get. */
export async function endSession() {
  const request = fetch("v1/session", { method: "DELETE", keepalive: true });
  const hasEnded = request.then(({ ok }) => ok).catch(() => false);
  if (caller.session_expires_at && !(await hasEnded)) {
    throw new Problem(0, { detail: "you are still signed in, since the host did not confirm it; try again" });
  }
}

/**
 * Where a browser begins to sign in to a tenant, if that has single sign-on.
 * @param {string} tenant
 * @returns {Promise<string | null>}
 */
export async function signInUrl(tenant) {
  return (await new Api("tenants", tenant, "sso", "status").get()).sign_in_url;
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
