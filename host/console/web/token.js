// This tab's token. Storage is read once, so that a sign-in in another tab cannot change whom this one acts as.

const KEY = `stateward-token:${location.pathname}`;

let token = sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY);

export function currentToken() {
  return token;
}

/** @param {string} given @param {boolean} outlivesTab */
export function keepToken(given, outlivesTab) {
  token = given;
  sessionStorage.removeItem(KEY);
  (outlivesTab ? localStorage : sessionStorage).setItem(KEY, given);
}

/** Someone else who stays signed in on this device is left alone. */
export function forgetToken() {
  sessionStorage.removeItem(KEY);
  if (localStorage.getItem(KEY) === token) localStorage.removeItem(KEY);
  token = null;
}

/** @param {() => void} onSignOut Called when another tab signs out with the token that this one shares. */
export function watchOtherTabs(onSignOut) {
  addEventListener("storage", ({ key, oldValue, newValue }) => {
    if (key !== KEY || !token || oldValue !== token) return;
    // With a copy of its own, this tab is still the same person after a reload.
    if (newValue) sessionStorage.setItem(KEY, token);
    else onSignOut();
  });
}
