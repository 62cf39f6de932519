// Signing in with a token, and switching to another tenant's.

import { h } from "../dom.js";
import { caller, examine, identify, toOwn } from "../session.js";
import { currentToken, keepToken } from "../token.js";
import { failure } from "../ui/feedback.js";
import { ask, checkbox, field, form, input } from "../ui/forms.js";
import { brand, button, card, empty, heading } from "../ui/parts.js";

/** @param {unknown} error Why this is being asked, if not simply for the first time. @param {() => Promise<void>} enter */
export function signInPage(error, enter) {
  const reason = h("div.contents", Boolean(error) && failure(error));
  const hint = [
    "An admin makes one on the page Tokens. On a new host, use the one in the file ",
    h("code", "root-token"),
    " of its data folder.",
  ];
  const body = [reason, tokenField(hint), checkbox("keep", "Stay signed in on this device")];
  const signIn = form(body, h("button.button.primary", "Sign in"), async (entered) => {
    reason.remove();
    const { token } = await examine(entered.text("token"));
    keepToken(token, entered.has("keep"));
    await identify();
    await enter();
  });
  return h("main.sign-in", brand(), h("section.card", h("h1", "Sign in to the console"), signIn));
}

/** @param {Child} hint */
function tokenField(hint) {
  return field("Token", input("token", { type: "password", autocomplete: "current-password" }), hint);
}

/** It asks the host nothing, so it cannot tell whether that tenant exists. @type {Page} */
export function otherTenantPage({ tenant }) {
  const hasToken = Boolean(currentToken());
  const choices = h(
    "span.cluster.choices",
    hasToken && button(`Switch to ${tenant}…`, () => switchTo(tenant), "primary"),
    h("a.button", { href: toOwn([]) }, `Stay in ${caller.tenant}`),
  );
  const explanation = [
    `You are signed in to ${caller.tenant} as ${caller.subject}. `,
    hasToken ? "Switch with a token of that tenant." : "Switch to it where you signed in, and open the link again.",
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
