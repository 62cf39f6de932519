// Starts the console, and shows the page that the address names.

import { hasStatus, Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { signInPage } from "./pages/sign-in.js";
import { address, here } from "./place.js";
import { home, pageAt } from "./routes.js";
import { caller, confirmCaller, endSession, identify, ownTenant, toOwn } from "./session.js";
import { applyTheme, markCurrent, sidebar, topBar } from "./shell.js";
import { currentToken, forgetToken, watchOtherTabs } from "./token.js";
import { announceFailure, clearFailure, clearToasts, failure } from "./ui/feedback.js";
import { listenForKeys } from "./ui/keys.js";
import { keepFresh, replaceKeepingPlace } from "./ui/live.js";
import { button, heading } from "./ui/parts.js";
import { guardPresses } from "./ui/presses.js";

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
const main = h("main", { tabindex: -1 });
let isSignedIn = false;
/** Counts navigations, so that a slow page cannot replace a later one. */
let visits = 0;
/** @type {Place | null} */
let shown = null;

async function start() {
  try {
    // Even without a token: an embedder's own cookie may be enough.
    await identify();
  } catch (error) {
    const isExpected = hasStatus(error, 401) && !currentToken();
    return showSignIn(isExpected ? null : error);
  }
  await enter();
}

async function enter() {
  isSignedIn = true;
  await navigate();
}

/** @param {unknown} error */
function showSignIn(error) {
  [isSignedIn, shown] = [false, null];
  visits += 1;
  if (hasStatus(error, 401)) forgetToken();
  closeDialogs();
  clearToasts();
  // On a phone, "Sign out" is in the menu, which hides the page while it is open.
  document.body.classList.remove("menu-open");
  main.replaceChildren();
  document.title = "Sign in · Stateward";
  fill(app, signInPage(error, enter));
  app.querySelector("input")?.focus();
}

async function signOut() {
  try {
    await endSession();
  } catch (error) {
    return announceFailure(error);
  }
  forgetToken();
  // The tenant says where its people sign in.
  history.replaceState(null, "", `#/${address(caller.session_expires_at && caller.tenant ? [caller.tenant] : [])}`);
  showSignIn(null);
}

async function navigate() {
  if (!isSignedIn) return;
  const tenant = here().tenant || caller.tenant;
  if (tenant && !here().path.length) history.replaceState(null, "", `#/${address([tenant, home()])}`);

  const [place, visit] = [here(), ++visits];
  main.setAttribute("aria-busy", "true");
  const [page, navigation] = await Promise.all([
    render(place),
    place.tenant === shown?.tenant ? null : sidebar(ownTenant(), signOut),
  ]);
  if (visit !== visits) return;
  if (navigation)
    fill(
      app,
      topBar(() => main.focus()),
      navigation,
      main,
    );
  main.removeAttribute("aria-busy");
  present(place, page);
}

/** @param {Place} place */
async function render(place) {
  try {
    return await pageAt(place)(place);
  } catch (error) {
    const status = error instanceof Problem ? error.status : null;
    if (status === null) console.error(error);
    const title = status === 404 ? "Not found" : status === 403 ? "Not allowed" : "This page could not be shown";
    const start = caller.tenant === null ? "#/" : toOwn([]);
    const actions = [h("a.button", { href: start }, "Go to the start"), button("Try again", navigate)];
    return [heading({ title, actions }), failure(error)];
  }
}

/** @param {Place} place @param {Child} page */
function present(place, page) {
  // A new filter leaves the focus and the scroll where they are.
  if (shown?.tenant === place.tenant && address(shown.path) === address(place.path)) {
    replaceKeepingPlace(main, page);
  } else {
    closeDialogs();
    // "Approved" must not be taken to be about the next task.
    if (shown && place.path[0] === "tasks" && place.path[1]) clearToasts();
    if (shown) clearFailure();
    fill(main, page);
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  shown = place;
  markCurrent(place);
  document.title = `${main.querySelector("h1")?.textContent} · Stateward`;
  dispatchEvent(new Event("page-shown"));
}

/** Nothing that was drawn for the last person stays. */
function showNewCaller() {
  shown = null;
  closeDialogs();
  main.replaceChildren();
  navigate();
}

function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

addEventListener("hashchange", navigate);
addEventListener("caller-changed", showNewCaller);
addEventListener("focus", () => isSignedIn && confirmCaller().catch(() => {}));
addEventListener("unauthenticated", () => {
  if (isSignedIn) showSignIn(new Problem(401, { detail: "your sign-in has expired or was revoked" }));
});
watchOtherTabs(() => showSignIn(new Problem(401, { detail: "you have signed out in another tab" })));
applyTheme();
guardPresses();
listenForKeys();
keepFresh();
start();
