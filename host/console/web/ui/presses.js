// One press does one thing. The second half of a double click or tap, and a key that is held or struck twice, never
// reach whatever has taken the place of the first target.

/** Longer than a double click takes, and than it takes to notice that the page has changed. */
const PAUSE_MS = 600;
/** How far, in pixels, the second press may stray. */
const REACH = { mouse: 12, finger: 32 };
/** A control with `data-repeatable` stays where it is, and is meant to be pressed again and again. */
const CONTROLS = ":is(a[href], button):not([data-repeatable])";
const ACTIVATING_KEYS = ["Enter", " "];
const MOVING_KEYS = /^(Tab|Arrow.*|j|k)$/;

const root = document.documentElement;
/** @type {{control: Element, x: number, y: number} | null} */
let pressed = null;
/** @type {{key: string, target: EventTarget | null} | null} */
let struck = null;
let beganOnShield = false;
let isKeyRecent = false;
let reach = REACH.mouse;
const timers = { shield: 0, key: 0 };

export function guardPresses() {
  const early = { capture: true };
  addEventListener("click", onClick, early);
  addEventListener("pointerdown", onPointerDown, early);
  // It would take the focus from a dialog's first field.
  addEventListener("mousedown", (event) => beganOnShield && event.preventDefault(), early);
  addEventListener("keydown", onKey, early);
  addEventListener("page-shown", () => pressed?.control.checkVisibility() === false && raiseShield());
  addEventListener("input", forgetKey, early);
}

/** On a slow connection the control is replaced long after the press, just as an impatient person presses again. */
const replacement = new MutationObserver(() => {
  if (pressed?.control.isConnected) return;
  replacement.disconnect();
  raiseShield();
});

/** @param {PointerEvent} event */
function onPointerDown(event) {
  forgetKey();
  beganOnShield = isOnShield(event);
  if (beganOnShield) raiseShield();
  else reach = event.pointerType === "mouse" ? REACH.mouse : REACH.finger;
}

/** @param {MouseEvent} event */
function onClick(event) {
  const control = event.target instanceof Element && event.target.closest(CONTROLS);
  // A key's click has no place.
  if (event.detail === 0) return;
  // The system's own time for a double click may be longer than the pause.
  if (event.detail > 1 && control) return swallow(event);
  if (beganOnShield) return swallow(event);
  pressed = control ? { control, x: event.clientX, y: event.clientY } : null;
  if (!pressed) return;
  raiseShield();
  replacement.observe(document.body, { childList: true, subtree: true });
}

/** Covers the place of the last press for a moment. The rest of the page works as ever. */
function raiseShield() {
  if (!pressed) return;
  const { x, y } = pressed;
  for (const [name, pixels] of Object.entries({ left: x - reach, top: y - reach, size: 2 * reach })) {
    root.style.setProperty(`--shield-${name}`, `${pixels}px`);
  }
  root.classList.add("shielded");
  clearTimeout(timers.shield);
  timers.shield = setTimeout(() => root.classList.remove("shielded"), PAUSE_MS);
}

/** It goes by the place and not by the target, since a browser moves a tap to the nearest control.
 * @param {PointerEvent} event */
function isOnShield({ clientX, clientY }) {
  if (!pressed || !root.classList.contains("shielded")) return false;
  return Math.max(Math.abs(clientX - pressed.x), Math.abs(clientY - pressed.y)) < reach;
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target } = event;
  if (struck?.key === key && isEcho(event, target !== struck.target)) swallow(event);
  else struck = { key, target };
  isKeyRecent = true;
  clearTimeout(timers.key);
  timers.key = setTimeout(() => {
    isKeyRecent = false;
  }, PAUSE_MS);
}

/** @param {KeyboardEvent} event The same key as the last. @param {boolean} hasMoved Whether the focus has, since. */
function isEcho({ key, target, repeat }, hasMoved) {
  if (!ACTIVATING_KEYS.includes(key)) return repeat && hasMoved && !MOVING_KEYS.test(key);
  if (hasMoved) return repeat || isKeyRecent;
  return repeat && key === "Enter" && !(target instanceof HTMLTextAreaElement);
}

function forgetKey() {
  struck = null;
}

/** @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}
