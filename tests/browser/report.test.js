// The report in Chromium, inside scripts/with-servers. Screenshots land in target/report.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, statSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { after, before, test } from "node:test";
import { pathToFileURL } from "node:url";

import { HOSTILE, inspect, launch, psqlIn, texts } from "./common.js";

const DATABASE = "insurance";
const folder = resolve("target/report");

/** @type {import("playwright-core").Browser} */
let browser;

/** @type {(...options: string[]) => string} */
const psql = (...options) => psqlIn(DATABASE, ...options);

/**
 * Opens a run's page. Any request, dialog or script error fails the test.
 * @param {import("node:test").TestContext} t
 * @param {number} run
 * @param {import("playwright-core").BrowserContextOptions} [options]
 * @returns {Promise<import("playwright-core").Page>}
 */
async function open(t, run, options = {}) {
  const file = `${folder}/run-${run}.html`;
  writeFileSync(file, psql("-c", `SELECT syncunit_report(${run})`));
  const page = await browser.newPage({ viewport: { width: 1100, height: 900 }, ...options });
  /** @type {string[]} */
  const faults = [];
  page.on("request", (request) => request.url() === pathToFileURL(file).href || faults.push(request.url()));
  page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => faults.push(message.text()));
  t.after(() => page.close().then(() => assert.deepEqual(faults, [])));
  await page.goto(pathToFileURL(file).href);
  return page;
}

before(async () => {
  mkdirSync(folder, { recursive: true });
  execFileSync("createdb", [DATABASE]);
  psql("-v", `hostile=${HOSTILE}`, "-f", "tests/browser/release.sql");
  browser = await launch();
});

after(async () => {
  await browser?.close();
  execFileSync("dropdb", [DATABASE]);
});

test("says what a release changes, also without its script", async (t) => {
  const page = await open(t, 1, { javaScriptEnabled: false });
  assert.deepEqual(await texts(page, "h1"), ["Run 1: 6 changes in 4 units"]);
  assert.deepEqual(await texts(page, "#by-entity tr"), ["Entity ready warning blocked", "form 2 0 1", "product 1 0 0"]);
  assert.ok((await texts(page, "#by-table tr")).includes("question 1 1 1"));
  assert.deepEqual(await texts(page, "summary .name"), ["Form 9", "Car claim", "Drone claim", "Drones"]);
  assert.deepEqual(await texts(page, ".reason"), ["Cannot be deleted: 3 rows in answer still use this question."]);
  assert.doesNotMatch(await page.innerText("body"), /fkey|NULL/);
  assert.deepEqual(await texts(page, ".old mark"), ["driving", "0.63"]);
  assert.deepEqual(await texts(page, ".new mark"), ["steering", "2.00"]);
  assert.deepEqual(await page.locator("#unit-3 svg .name").allTextContents(), ["Drone claim", "Drones"]);
  assert.deepEqual(await texts(page, ":is(input, button, .notice, .left-out)"), []);
});

test("filters, and follows a link to a unit that is filtered out", async (t) => {
  const page = await open(t, 1);
  const listed = () => texts(page, "summary .name");
  await page.keyboard.type("/STEERING car");
  assert.deepEqual(await listed(), ["Car claim"]);
  await page.fill("#search", "");
  await page.selectOption("#status", "blocked");
  assert.deepEqual(await listed(), ["Form 9"]);
  await page.selectOption("#status", "");
  await page.selectOption("#op", "insert");
  await page.selectOption("#entity", { label: "form" });
  assert.deepEqual(await listed(), ["Drone claim"]);
  await page.click("#unit-3 svg a[href]");
  assert.equal((await listed()).length, 4);
});

test("reads in light, in dark, on a phone and in print", async (t) => {
  const page = await open(t, 1);
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await page.click("#tick");
  await inspect(page, `${folder}/release`);
  const light = await background();
  await page.emulateMedia({ colorScheme: "dark" });
  assert.notEqual(await background(), light);

  await page.setViewportSize({ width: 390, height: 844 });
  const boxes = ["th[scope=row]", ".old", ".new"].map((part) => page.locator(`#unit-1 ${part}`).first().boundingBox());
  const [name, old, fresh] = await Promise.all(boxes);
  assert.ok(name.height < 30 && name.y + name.height <= old.y && old.y + old.height <= fresh.y, JSON.stringify([name, old, fresh]));
  assert.deepEqual(await texts(page, ":is(.pairs thead, svg)"), []);

  await page.click("#close");
  assert.deepEqual(await texts(page, "mark"), []);
  await page.evaluate(() => addEventListener("beforeprint", () => (document.title = `${document.querySelectorAll("article > [open]").length} open`)));
  await page.pdf({ path: `${folder}/print.pdf` });
  assert.equal(await page.title(), "4 open");
  await page.emulateMedia({ media: "print" });
  assert.equal(await background(), light);
  assert.deepEqual(await texts(page, "button"), []);
});

test("ticking by keyboard gives calls that work", async (t) => {
  const page = await open(t, 1, { permissions: ["clipboard-read", "clipboard-write"] });
  /** @type {(selector: string, key: string) => Promise<void>} */
  const tabTo = async (selector, key) => {
    for (let presses = 0; (await page.locator(`${selector}:focus`).count()) === 0; presses++) {
      assert.ok(presses < 40, `Tab does not reach ${selector}`);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press(key);
  };
  await tabTo("#unit-2 > input", "Space");
  await tabTo("#unit-3 > input", "Space");
  assert.match(await page.innerText("#ticked"), /^2 of 4 ticked.*come along: 1 new row\.$/);
  assert.deepEqual(await texts(page, "#along li"), ["1 new row #4 product Drones product_id 101"]);
  await tabTo("#on-blocked", "ArrowDown");
  await tabTo("#copy-apply", "Enter");
  await page.getByText("Copied").waitFor();
  const call = await page.evaluate(() => navigator.clipboard.readText());
  assert.equal(call, "SELECT * FROM syncunit_apply('{2,3}', on_blocked => 'skip');");
  assert.equal(psql("-c", await page.innerText("#plan")).split("\n").length, 5);
  assert.deepEqual(psql("-c", call).match(/skipped|applied/g), ["skipped", "applied", "applied"]);
  assert.deepEqual(await texts(await open(t, 1), ".heading .status"), ["blocked", "ready", "applied", "applied"]);
});

test("values are text, and an unseen change shows", async (t) => {
  const page = await open(t, 2);
  await page.screenshot({ path: `${folder}/hostile.png`, fullPage: true });
  assert.equal(await page.locator("img, [onload], script").count(), 1);
  assert.ok((await texts(page, "summary .name")).includes(HOSTILE));
  // The third cell is a reference, which also shows the label of the row that it names.
  assert.deepEqual((await texts(page, "td")).filter((text) => text.includes(HOSTILE)).sort(), [
    HOSTILE,
    HOSTILE,
    `${HOSTILE} (references ${HOSTILE})`,
  ]);
  assert.ok((await texts(page, "td")).includes("U+202Eturned"));
  assert.deepEqual(await texts(page, ":is(.old, .new)"), ["no value", "empty", "a b", "aU+00A0b"]);
  assert.equal(await page.locator("svg.needs path").count(), 4);
});

test("a run of 100,000 changes is a small page that says what it leaves out", async (t) => {
  const page = await open(t, 3);
  await page.screenshot({ path: `${folder}/large.png` });
  assert.deepEqual(await texts(page, "h1"), ["Run 3: 100,000 changes in 100,000 units"]);
  assert.deepEqual(await texts(page, "#left-out h2"), ["This page leaves out 99,500 units and 99,500 changes"]);
  assert.equal(await page.locator("article").count(), 500);
  assert.ok(statSync(`${folder}/run-3.html`).size < 1e6);
  await page.fill("#search", psql("-c", "SELECT note FROM design.many WHERE id = 77777"));
  assert.match(await page.innerText("#filtered"), /^0 of .* may be among the 99,500 units that this page leaves out\.$/);
});

/**
 * What the page says comes along: `unit op count`, in its order. Units without a name have the id "".
 * @param {import("playwright-core").Page} page
 * @returns {Promise<string[]>}
 */
const listedAlong = (page) =>
  page.locator("#along li:visible .op").evaluateAll((labels) =>
    labels.map((label) => {
      const [count, word] = label.textContent?.replaceAll(",", "").split(" ") ?? [];
      return `${label.closest("li")?.dataset.unit} ${{ new: "insert", changed: "update", deleted: "delete" }[word]} ${count}`;
    }),
  );

test("what ticks bring along is what the plan writes of other units", async (t) => {
  const page = await open(t, 4);
  const ids = await page.locator("article > input").evaluateAll((boxes) => boxes.map((box) => box.getAttribute("value")));
  let state = 1;
  /** @type {(below: number) => number} */
  const random = (below) => (state = (state * 48271) % 2147483647) % below;
  const seen = new Set();
  for (let round = 0; round < 45; round++) {
    const rarity = [3, 8, 20][random(3)] ?? 1;
    const ticks = ids.filter((id, place) => random(rarity) === 0 || place === round % ids.length);
    const onBlocked = ["", "skip", "partial"][round % 3] ?? "";
    await page.evaluate(
      ({ ticks, onBlocked }) => {
        for (const box of document.querySelectorAll("input")) box.checked = ticks.includes(box.value);
        for (const list of document.querySelectorAll("select")) if (list.id === "on-blocked") list.value = onBlocked;
        document.dispatchEvent(new Event("change"));
      },
      { ticks, onBlocked },
    );
    const call = (await page.innerText("#plan")).replace(";", "");
    const written = psql(
      "-c",
      `SELECT concat_ws(' ', unit_id, op, count(*)) FROM (${call}) p
       WHERE step IS NOT NULL AND status <> 'applied' AND unit_id NOT IN (${ticks.join(",")}) GROUP BY unit_id, op
       ORDER BY NOT bool_or(op = 'delete') OVER (PARTITION BY unit_id), unit_id, strpos('delete update insert', op)`,
    );
    assert.deepEqual(await listedAlong(page), written.match(/.+/g) ?? [], call);
    for (const op of written.match(/insert|delete/g) ?? []) seen.add(`${call.match(/skip|partial/) ?? "error"} ${op}`);
    if (round === 2) await page.screenshot({ path: `${folder}/along.png` });
  }
  assert.equal(seen.size, 6, [...seen].join());
});

test("a new row that pushes live ones out says so, however many they are", async (t) => {
  const page = await open(t, 5);
  const team = page.locator("article", { has: page.locator("summary .name", { hasText: "Team" }) });
  assert.match(await team.locator(".reason").innerText(), /^Warning: applying it also deletes 1101 rows of page.*safe to approve if those rows may go\.$/);
  assert.match(await team.locator(".technical").first().textContent(), /"Outage notice"/);
  await team.locator("> input").check();
  await page.screenshot({ path: `${folder}/pulled.png` });
  assert.match(await page.innerText("#ticked"), /come along: 1,101 deleted rows\.$/);
  const items = await texts(page, "#along li");
  assert.match(items[0] ?? "", /^1 deleted row #\d+ page Outage notice id 1$/);
  assert.deepEqual(items.slice(999), ["102 deleted rows in further units, which the plan names"]);
});

test("says who changed what, folds kept units away, and gives a call that settles a conflict", async (t) => {
  const page = await open(t, 6);
  assert.deepEqual(await texts(page, "summary .name"), ["Disputed", "Merged"]);
  assert.deepEqual(await texts(page, "td.old"), ["21", "10"]);
  assert.deepEqual(await texts(page, "td.new"), ["25", "15"]);
  assert.deepEqual(await texts(page, "td:has(+ .unwritten)"), ["no stays"]);
  await page.click("#kept > summary");
  assert.deepEqual(await texts(page, "summary .name"), ["Disputed", "Merged", "Withdrawn"]);
  await inspect(page, `${folder}/edits`);
  const call = (await texts(page, "code")).find((text) => text.includes("syncunit_settle") && text.includes("'here'"));
  assert.match(psql("-c", call ?? ""), /\|ready\|/);
});

test("the best match comes first, the calls are three keys from the search, and ticks outlast a reload", async (t) => {
  const page = await open(t, 7);
  await page.keyboard.type("/Form 45");
  assert.deepEqual((await texts(page, "summary .name")).slice(0, 3), ["Form 45", "Form 459", "Form 458"]);
  await page.locator("article > input:visible").first().check();
  const call = await page.innerText("#apply");
  await page.focus("#search");
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  assert.equal(await page.locator("#copy-plan:focus").count(), 1);
  await page.reload();
  assert.equal(await page.innerText("#apply"), call);
  await page.goto("about:blank");
  await page.goBack();
  assert.deepEqual(await texts(page, "article:has(> :checked) summary .name"), ["Form 45"]);
});

test("on paper, a long value leaves the short ones whole", async (t) => {
  const page = await open(t, 7, { viewport: { width: 700, height: 900 } });
  await page.fill("#search", "Form 500");
  await page.locator("article:visible summary").first().click();
  await page.emulateMedia({ media: "print" });
  const lines = await page.locator("article:visible :is(th, td):visible").evaluateAll((cells) =>
    cells.map((cell) => {
      const range = document.createRange();
      range.selectNodeContents(cell);
      return range.getClientRects().length > 1 ? "several lines" : cell.textContent;
    }),
  );
  assert.deepEqual(lines, ["id", "name", "position", "is_public", "body", "5001", "Form 500", "1", "yes", "several lines"]);
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 700);
});
