// Drives headless Chromium for the end-to-end tests, and finds things as a person would: by their
// labels. Each line in is `[COMMAND, ...ARGUMENTS]`, and each line out is `{value, faults}`.

import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const [executablePath, patience] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const context = await browser.newContext({ locale: "en-GB", timezoneId: "Europe/Berlin", hasTouch: true });
context.setDefaultTimeout(Number(patience));

/** What must not happen in any test. A breach of the content security policy is a console error. */
const faults = [];
let origin;
/** Other origins that a test lets the browser go to. */
const admitted = new Set();
/** The addresses of the requests that a test has made fail. */
const cutOff = new Set();
context.on("weberror", (error) => faults.push(`uncaught: ${error.error().stack}`));
context.on("console", (message) => {
  const { url } = message.location();
  const isRefusal = /status of 4\d\d/.test(message.text()) && /\/(v1|link)\//.test(url);
  if (message.type() === "error" && !isRefusal && !cutOff.has(url)) faults.push(`console error: ${message.text()}`);
});
context.on("request", (request) => {
  const destination = new URL(request.url()).origin;
  if (destination !== origin && !admitted.has(destination)) faults.push(`a request left the host: ${request.url()}`);
  if (isBlindWrite(request)) faults.push(`${request.method()} ${request.url()} has no precondition`);
});

/** @param {import("playwright-core").Request} request */
function isBlindWrite(request) {
  const tagged =
    /\/(tenants|workflows|instances|connectors|sources|hooks|secrets|tokens|schedules|notes|contacts|people|notifications)\/[^/]+$/;
  const headers = request.headers();
  const isWrite = ["PUT", "DELETE"].includes(request.method()) && tagged.test(new URL(request.url()).pathname);
  return isWrite && !headers["if-match"] && !headers["if-none-match"];
}

/** Lets the request that is being held back go on. */
let release;

/** The tab that commands go to. */
let page = await context.newPage();

/** An open dialog, or else the page. */
const front = () => page.locator("dialog[open], body:not(:has(dialog[open]))");
const labelled = (label) => front().getByLabel(label, { exact: true });
const shown = (text) => page.getByText(text).filter({ visible: true }).first();
const control = (name) => {
  const named = (role) => front().getByRole(role, { name, exact: true });
  return named("button").or(named("link")).or(named("checkbox")).first();
};

/** A click that has to wait for this scrolls the page meanwhile. */
const unshielded = () => page.locator(":root:not(.shielded)").waitFor();

/** Stops the page's timers during `act`, so that two presses are in quick succession however slow the machine is. */
async function inAnInstant(act) {
  await unshielded();
  await page.evaluate(() => {
    const [start, cancel, held] = [setTimeout, clearTimeout, new Map()];
    let last = 0;
    window.setTimeout = (...timer) => held.set(--last, timer) && last;
    window.clearTimeout = (id) => held.delete(id) || cancel(id);
    window.resumeTimers = () => {
      window.setTimeout = start;
      const started = new Map([...held].map(([id, timer]) => [id, start(...timer)]));
      window.clearTimeout = (id) => cancel(started.get(id) ?? id);
    };
  });
  return act().finally(() => page.evaluate("resumeTimers()"));
}

const cut = (route) => cutOff.add(route.request().url()) && route.abort();
const pressAt = ({ x, y }, isTouch) => (isTouch ? page.touchscreen.tap(x, y) : page.mouse.click(x, y));

/** Presses as soon as `cause` has made `text` appear. Returns the name of the control there, whatever lies over it. */
function pressAfter(cause, point, isTouch, text) {
  const nameAt = ({ x, y }) => document.elementsFromPoint(x, y).find((it) => it.matches("a, button"))?.textContent;
  return inAnInstant(async () => {
    await cause();
    await shown(text).waitFor();
    const name = await page.evaluate(nameAt, point);
    await pressAt(point, isTouch);
    return name;
  });
}

const commands = {
  async open(url) {
    origin = new URL(url).origin;
    await page.goto(url);
  },
  admit: async (other) => void admitted.add(other),
  async tab(number) {
    page = context.pages()[number] ?? (await context.newPage());
    await page.bringToFront();
  },
  async screenshots(stem) {
    const size = page.viewportSize();
    for (const [look, colorScheme, viewport] of [
      ["phone", "light", { width: 360, height: 740 }],
      ["dark", "dark", size],
      ["light", "light", size],
    ]) {
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize(viewport);
      await page.screenshot({ path: `${stem}-${look}.png`, fullPage: true });
    }
  },
  async reload() {
    await page.reload();
  },
  click: (name) => control(name).click(),
  doubleClick: (name) => control(name).dblclick(),
  async placeOf(name) {
    await control(name).scrollIntoViewIfNeeded();
    const { x, y, width, height } = await control(name).boundingBox();
    return { x: x + width / 2, y: y + height / 2 };
  },
  pressTwice: (point, isTouch, text) => pressAfter(() => pressAt(point, isTouch), point, isTouch, text),
  releaseAndPress: (point, isTouch, text) => pressAfter(release, point, isTouch, text),
  strikeTwice: (key, isHeld, text) =>
    inAnInstant(async () => {
      await page.keyboard.down(key);
      if (!isHeld) await page.keyboard.up(key);
      await shown(text).waitFor();
      await page.keyboard.down(key);
      await page.keyboard.up(key);
    }),
  async loseNextChange(loss) {
    let isSpent = false;
    await page.route("**/v1/**", async (route) => {
      if (isSpent || route.request().method() === "GET") return route.fallback();
      isSpent = true;
      cutOff.add(route.request().url());
      if (loss !== "request") await route.fetch();
      if (loss === "gateway") return route.fulfill({ status: 504, body: "Gateway Timeout" });
      if (loss === "repeat") return route.continue();
      if (loss === "connection") await commands.setOffline(true);
      await route.abort();
    });
  },
  async setOffline(isOffline) {
    await (isOffline ? page.route("**/v1/**", cut) : page.unroute("**/v1/**", cut));
  },
  async clickAndHold(name) {
    let arrive;
    const arrival = new Promise((resolve) => {
      arrive = resolve;
    });
    await page.route("**/v1/**", (route) => (route.request().method() === "GET" ? route.continue() : arrive(route)));
    await unshielded();
    await commands.click(name);
    const route = await arrival;
    release = () => route.continue().then(() => page.unroute("**/v1/**"));
  },
  release: () => release(),
  async download(name) {
    const [download] = await Promise.all([page.waitForEvent("download"), commands.click(name)]);
    return readFile(await download.path(), "utf8");
  },
  entered: (label) => labelled(label).inputValue(),
  unfold: (summary) => shown(summary).click(),
  fill: (label, text) => labelled(label).fill(text),
  choose: (label, option) => labelled(label).selectOption({ label: option }),
  upload: (label, path) => labelled(label).setInputFiles(path),
  type: (text) => page.keyboard.type(text),
  press: (key) => page.keyboard.press(key),
  resize: (width, height) => page.setViewportSize({ width, height }),
  sees: (text) => shown(text).waitFor(),
  loses: (text) => shown(text).waitFor({ state: "detached" }),
  texts: (selector) => page.locator(selector).allTextContents(),
  evaluate: (expression) => page.evaluate(expression),
};

console.log("ready");
for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...given] = JSON.parse(line);
  const value = await commands[name](...given).catch(async (error) => {
    faults.push(`${error.message}\nThe page says:\n${await page.locator("body").innerText()}`);
  });
  console.log(JSON.stringify({ value, faults: faults.splice(0) }));
}
await browser.close();
