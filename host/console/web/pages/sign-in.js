// Signing in with a company account or a token, and switching to another tenant.

import { h } from "../dom.js";
import { address, here } from "../place.js";
import { caller, canSignOut, examine, identify, signInUrl, toOwn } from "../session.js";
import { forgetToken, keepToken } from "../token.js";
import { failure } from "../ui/feedback.js";
import { ask, checkbox, field, form, input } from "../ui/forms.js";
import { brand, button, card, empty, heading } from "../ui/parts.js";

const COMPANY_ACCOUNT = "Sign in with your company account";
const LAST_TENANT = `stateward-tenant:${location.pathname}`;

/** @param {unknown} error Why this is being asked, if not simply for the first time. @param {() => Promise<void>} enter */
export function signInPage(error, enter) {
  const reason = h("div.contents", Boolean(error) && failure(error));
  const hint = [
    "An admin makes one on the page Tokens. On a new host, use the one in the file ",
    h("code", "root-token"),
    " of its data folder.",
  ];
  const body = [tokenField(hint), checkbox("keep", "Stay signed in on this device")];
  const signIn = form(body, h("button.button.primary", "Sign in"), async (entered) => {
    reason.remove();
    const { token } = await examine(entered.text("token"));
    keepToken(token, entered.has("keep"));
    await identify();
    await enter();
  });
  const choices = h("div.stack", reason, signIn);
  offerCompanyAccount(signIn);
  return h("main.sign-in", brand(), h("section.card", h("h1", "Sign in to the console"), choices));
}

/** It comes first where it is known to work. Without a tenant in the address, it asks for one. @param {HTMLElement} tokenForm */
async function offerCompanyAccount(tokenForm) {
  const { tenant } = here();
  const url = tenant && (await signInUrl(tenant).catch(() => null));
  if (url) {
    const offer = button(COMPANY_ACCOUNT, () => leaveToSignIn(tenant, url), "primary");
    tokenForm.querySelector(".primary")?.classList.remove("primary");
    tokenForm.before(offer, h("div.or", "or with a token"));
    if (!tokenForm.querySelector("input")?.value) offer.focus();
  } else if (!tenant) {
    tokenForm.after(h("div.or", "or"), button(COMPANY_ACCOUNT, askForTenant));
  }
}

function askForTenant() {
  const name = input("tenant", { value: localStorage.getItem(LAST_TENANT) ?? "default" });
  ask({
    title: COMPANY_ACCOUNT,
    body: field("Tenant", name, "Your organisation's name on this host. Its admin knows it."),
    confirm: "Continue",
    run: async (entered) => {
      const tenant = entered.text("tenant").trim();
      const url = await signInUrl(tenant);
      if (!url)
        throw new Error(`There is no single sign-on for a tenant \`${tenant}\`. Check its name, or use a token.`);
      leaveToSignIn(tenant, url);
    },
  });
  /** @type {HTMLInputElement} */ (name).select();
}

/** Comes back to the page in the address, if that is the tenant's. @param {string} tenant @param {string} url */
function leaveToSignIn(tenant, url) {
  const page = here().tenant === tenant ? location.hash : `#/${address([tenant])}`;
  localStorage.setItem(LAST_TENANT, tenant);
  // A token would go before the session.
  forgetToken();
  location.assign(`${url}?${new URLSearchParams({ return_to: `console${page}` })}`);
}

/** @param {Child} hint */
function tokenField(hint) {
  return field("Token", input("token", { type: "password", autocomplete: "current-password" }), hint);
}

/** Unless that tenant has single sign-on, it cannot tell whether it exists. @type {Page} */
export async function otherTenantPage({ tenant }) {
  const url = await signInUrl(tenant).catch(() => null);
  const takesToken = canSignOut();
  const choices = h(
    "span.cluster.choices",
    url && button(COMPANY_ACCOUNT, () => leaveToSignIn(tenant, url), "primary"),
    takesToken && button(`Switch to ${tenant}…`, () => switchTo(tenant), url ? undefined : "primary"),
    h("a.button", { href: toOwn([]) }, `Stay in ${caller.tenant}`),
  );
  const explanation = [
    `You are signed in to ${caller.tenant} as ${caller.subject}. `,
    takesToken
      ? `Switch with ${url ? "your company account, or " : ""}a token of that tenant.`
      : "Switch to it where you signed in, and open the link again.",
  ];
  return [
    heading({ title: "Another tenant" }),
    card(null, empty("tenant", `This link leads to the tenant ${tenant}`, explanation, choices)),
  ];
}

/** @param {string} tenant */
function switchTo(tenant) {
  ask({
    title: `Switch to ${tenant}`,
    body: tokenField("Only this tab switches."),
    confirm: "Switch",
    run: async (entered) => {
      const { token, holder } = await examine(entered.text("token"));
      if (holder.tenant !== null && holder.tenant !== tenant) {
        throw new Error(`That token is for the tenant \`${holder.tenant}\`. Use one for \`${tenant}\`.`);
      }
      keepToken(token, false);
      await identify();
      dispatchEvent(new Event("caller-changed"));
    },
  });
}
