// Follows an instance's stream, to hear when it has changed. `EventSource` cannot send a token, so this uses `fetch`.

import { authorization } from "../api.js";
import { address } from "../place.js";
import { currentToken } from "../token.js";

const REOPEN_AFTER = 4000;
const LOOK_EVERY = 500;

/**
 * Calls `onChange` after each change, and when the stream breaks. A browser has few connections to a host, so the
 * stream is open only while `element` is on a visible page.
 * @param {import("../api.js").Api} instance
 * @param {Element} element
 * @param {() => void} onChange
 * @returns {() => boolean} Whether the stream is open.
 */
export function follow(instance, element, onChange) {
  /** @type {AbortController | null} */
  let reading = null;
  let [isOpen, reopenAt] = [false, 0];

  const read = async (/** @type {AbortSignal} */ signal) => {
    const headers = authorization(currentToken());
    const response = await fetch(address(["v1", ...instance.path, "stream"]), { headers, signal, cache: "no-store" });
    if (!response.ok || !response.body) return;
    const chunks = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk = await chunks.read(); !chunk.done; chunk = await chunks.read()) {
      // A colon alone is a keep-alive.
      if (/^[:\s]*$/.test(chunk.value)) continue;
      isOpen = true;
      onChange();
    }
  };
  const close = () => {
    if (isOpen) onChange();
    [reading, isOpen, reopenAt] = [null, false, Date.now() + REOPEN_AFTER];
  };
  const timer = setInterval(() => {
    if (!element.isConnected) clearInterval(timer);
    if (!element.isConnected || document.hidden) reading?.abort();
    else if (!reading && Date.now() >= reopenAt) {
      reading = new AbortController();
      read(reading.signal).then(close, close);
    }
  }, LOOK_EVERY);
  return () => isOpen;
}
