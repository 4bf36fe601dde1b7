// What the tests of the report and of the screen share.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";

import axe from "axe-core";
import { chromium } from "playwright-core";

export const HOSTILE = `</script><svg onload=alert(1)>"'&amp; <!-- é 😀`;

/** @type {(database: string, ...options: string[]) => string} */
export const psqlIn = (database, ...options) =>
  execFileSync("psql", ["-XAtq", "-v", "ON_ERROR_STOP=1", "-d", database, ...options], {
    encoding: "utf8",
    env: { ...process.env, PGCLIENTENCODING: "UTF8", PGOPTIONS: "-c client_min_messages=warning" },
    maxBuffer: 1 << 26,
  }).trim();

/** @type {() => Promise<import("playwright-core").Browser>} */
export const launch = () => chromium.launch({ executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim() });

/** @type {(page: import("playwright-core").Page, selector: string) => Promise<string[]>} */
export const texts = async (page, selector) =>
  (await page.locator(`${selector}:visible`).allInnerTexts()).map((text) => text.replace(/\s+/g, " ").trim());

/**
 * Has axe check the page on a desktop and a phone, in light and in dark, and saves a screenshot of each.
 * @param {import("playwright-core").Page} page
 * @param {string} path The start of the screenshots' names.
 * @returns {Promise<void>}
 */
export async function inspect(page, path) {
  const size = page.viewportSize() ?? { width: 1100, height: 900 };
  await page.evaluate(axe.source);
  for (const [device, width] of Object.entries({ phone: 390, desktop: 1100 })) {
    for (const colorScheme of /** @type {const} */ (["dark", "light"])) {
      await page.setViewportSize({ width, height: 844 });
      await page.emulateMedia({ colorScheme });
      const { violations } = await page.evaluate("axe.run()");
      assert.deepEqual(violations.map((it) => `${it.id}: ${it.nodes[0].html} ${it.nodes[0].failureSummary}`), [], `${path} ${device} ${colorScheme}`);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, path);
      await page.screenshot({ path: `${path}-${device}-${colorScheme}.png`, fullPage: true, caret: "initial" });
    }
  }
  await page.setViewportSize(size);
}
