// Drives one page of headless Chromium for the end-to-end tests, and finds things as a person would: by their
// labels. Each line in is `[COMMAND, ...ARGUMENTS]`, and each line out is `{value, faults}`.

import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const [executablePath, patience] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const page = await browser.newPage({ locale: "en-GB", timezoneId: "Europe/Berlin" });
page.setDefaultTimeout(Number(patience));

/** What must not happen in any test. A breach of the content security policy is a console error. */
const faults = [];
let origin;
page.on("pageerror", (error) => faults.push(`uncaught: ${error.stack}`));
page.on("console", (message) => {
  const isRefusal = /status of 4\d\d/.test(message.text()) && message.location().url.includes("/v1/");
  if (message.type() === "error" && !isRefusal) faults.push(`console error: ${message.text()}`);
});
page.on("request", (request) => {
  if (new URL(request.url()).origin !== origin) faults.push(`a request left the host: ${request.url()}`);
});

/** An open dialog, or else the page. */
const front = () => page.locator("dialog[open], body:not(:has(dialog[open]))");
const labelled = (label) => front().getByLabel(label, { exact: true });
const shown = (text) => page.getByText(text).filter({ visible: true }).first();

const commands = {
  async open(url) {
    origin = new URL(url).origin;
    await page.goto(url);
  },
  async reload() {
    await page.reload();
  },
  async click(name) {
    const named = (role) => front().getByRole(role, { name, exact: true });
    await named("button").or(named("link")).or(named("checkbox")).first().click();
  },
  unfold: (summary) => shown(summary).click(),
  fill: (label, text) => labelled(label).fill(text),
  choose: (label, option) => labelled(label).selectOption({ label: option }),
  upload: (label, path) => labelled(label).setInputFiles(path),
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
