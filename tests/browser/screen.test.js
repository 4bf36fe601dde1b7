// The screen in Chromium, between the two servers of scripts/with-servers and under both hosts. Screenshots land in target/screen.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { after, before, test } from "node:test";

import { HOSTILE, inspect, launch, psqlIn, texts } from "./common.js";

/** @typedef {import("playwright-core").Page} Page */

const { PGPASSWORD, PGPORT, SOURCE_PORT, SYNCUNIT_TREE } = process.env;
const program = `${SYNCUNIT_TREE}/../syncunit`;
const folder = resolve("target/screen");

const SET_UP = `version = 1
[[entities]]
entity = "category"
source = "staging"
label = "name"
tables = [{ table_name = "category" }]
[[entities]]
entity = "product"
source = "staging"
label = "name"
approvals = 1
tables = [{ table_name = "product", stamps = ["updated_at"] }]`;

/** @type {import("playwright-core").Browser} */
let browser;

before(async () => {
  mkdirSync(folder, { recursive: true });
  browser = await launch();
});
after(() => browser?.close());

/**
 * Makes the shop on both servers, with a role that owns it and one that only approves, and starts the screen.
 * @param {import("node:test").TestContext} t
 * @param {boolean} hasExtension
 */
async function shop(t, hasExtension) {
  const [database, editor, approver] = hasExtension ? ["shop", "ann", "bob"] : ["managed_shop", "eve", "max"];
  const [from, to] = [SOURCE_PORT, PGPORT].map((port) => `host=127.0.0.1 port=${port} dbname=${database} user=${editor}`);
  for (const side of [from, to]) {
    const roles = [editor, approver].map((role) => `CREATE ROLE ${role} LOGIN PASSWORD '${PGPASSWORD}'`).join(";");
    psqlIn(`${side} user=postgres dbname=postgres`, "-c", roles, "-c", `CREATE DATABASE ${database} OWNER ${editor}`);
    psqlIn(side, "-f", "tests/browser/shop.sql");
  }
  const rights = hasExtension
    ? `CREATE EXTENSION syncunit CASCADE;
       CREATE SERVER staging FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '127.0.0.1', port '${SOURCE_PORT}', dbname '${database}');
       CREATE USER MAPPING FOR ${editor} SERVER staging OPTIONS (user '${editor}', password '${PGPASSWORD}');
       GRANT USAGE ON FOREIGN SERVER staging TO ${editor}; GRANT SELECT ON category, product TO ${approver};
       SELECT syncunit_grant('${editor}'), syncunit_grant('${approver}', 'approve')`
    : `GRANT ${editor} TO ${approver}`;
  psqlIn(database, "-c", rights);
  writeFileSync(`${folder}/${database}.toml`, SET_UP);
  const options = ["--config", `${folder}/${database}.toml`, "--to", to, ...(hasExtension ? [] : ["--from", from])];
  execFileSync(program, ["compare", ...options], { stdio: "pipe" });
  const server = spawn(program, ["serve", "--listen", "127.0.0.1:0", ...options]);
  t.after(() => server.kill());
  const origin = String(await once(server.stderr, "data")).match(/http:\S+\d/)[0];

  /**
   * Opens an address as a role. Any dialog, script error or request to elsewhere fails the test.
   * @type {(role: string, url: string, options?: import("playwright-core").BrowserContextOptions) => Promise<Page>}
   */
  const visit = async (role, url, options = {}) => {
    const page = await browser.newPage({ viewport: { width: 1100, height: 900 }, ...options });
    /** @type {string[]} */
    const faults = [];
    page.on("request", (request) => request.url().startsWith(origin) || faults.push(request.url()));
    page.on("dialog", (dialog) => faults.push(dialog.message()) && dialog.dismiss());
    page.on("pageerror", (error) => faults.push(error.message));
    t.after(() => page.close().then(() => assert.deepEqual(faults, [])));
    page.setDefaultTimeout(20_000);
    await page.goto(url);
    if (role) await signIn(page, role);
    return page;
  };
  /** @type {(side: string) => (sql: string) => string} */
  const sqlAt = (side) => (sql) => psqlIn(side, "-c", sql);
  return { origin, editor, approver, to, visit, there: sqlAt(from), here: sqlAt(to) };
}

/** @type {(page: Page, role: string) => Promise<void>} */
async function signIn(page, role) {
  await page.getByLabel("Name").fill(role);
  await page.getByLabel("Password").fill(PGPASSWORD ?? "");
  await press(page, "Sign in");
}

/**
 * Presses a button or follows a link, and waits for the page that it leads to in the end.
 * @type {(page: Page, name: string | RegExp) => Promise<void>}
 */
async function press(page, name) {
  const control = page.getByRole("button", { name, exact: true }).or(page.getByRole("link", { name, exact: true }));
  await Promise.all([page.waitForEvent("load"), control.first().click()]);
  await page.locator("main:not(:has(#progress))").waitFor();
  await page.waitForLoadState();
}

/** @type {(page: Page, name: string) => Promise<void>} */
const tick = (page, name) => page.getByRole("checkbox", { name: `Tick product ${name}`, exact: true }).check();

for (const hasExtension of [true, false]) {
  test(`a release ${hasExtension ? "with" : "without"} the extension`, async (t) => {
    const { origin, editor, approver, to, visit, there, here } = await shop(t, hasExtension);
    const products = () => here("SELECT string_agg(concat_ws(' ', name, price, is_public), ', ' ORDER BY id) FROM product WHERE id < 5 OR id > 124");
    there(`UPDATE product SET price = 12, blurb = replace(blurb, 'desert', 'sandy') WHERE name = 'Dune';
           UPDATE product SET price = 21, blurb = 'A matchmaker errs.' WHERE name = 'Emma';
           UPDATE product SET price = 6 WHERE name LIKE 'Volume%';
           DELETE FROM product WHERE name = 'Odes';
           INSERT INTO category (name) VALUES ('Poetry');
           INSERT INTO product (category_id, name, price) VALUES (2, 'Ariel', 8)`);
    here(`UPDATE product SET is_public = false WHERE name IN ('Dune', 'Ulysses');
          UPDATE product SET price = 15, blurb = 'On offer.' WHERE name = 'Emma';
          INSERT INTO sale VALUES (3), (3), (3)`);
    const [start, page] = [products(), await visit("", origin)];
    // The pages are the same under both hosts.
    /** @type {(name: string, shown?: Page) => Promise<void>} */
    const look = async (name, shown = page) => (hasExtension ? inspect(shown, `${folder}/${name}`) : undefined);

    await t.test("compares with progress", async () => {
      await look("sign-in");
      await signIn(page, editor);
      await look("home");
      const writer = spawn("psql", ["-XAtq", to]);
      t.after(() => writer.kill());
      writer.stdin.write("BEGIN; LOCK product; SELECT 1;\n");
      await once(writer.stdout, "data");
      await page.getByRole("button", { name: "Compare now" }).click();
      await page.locator("progress").waitFor();
      await look("progress");
      writer.stdin.end("COMMIT;\n");
      await page.getByRole("heading", { name: /^Run 2: \d+ changes in 125 units$/ }).waitFor();
      assert.deepEqual((await texts(page, ".reason")).sort(), [
        "Cannot be deleted: 3 rows in sale still use this product.",
        "Conflict: both sides have changed it. Someone must choose whose values stand.",
      ]);
    });

    await t.test("searches and filters all units, and keeps the ticks", async () => {
      await page.fill("#search", "volume 1");
      await press(page, "Search");
      assert.deepEqual((await texts(page, "article .name")).slice(0, 2), ["Volume 1", "Volume 19"]);
      await page.fill("#search", "%");
      await press(page, "Search");
      assert.match(await page.innerText("#filtered"), /^0 units of 126 found/);
      await page.fill("#search", "");
      await page.selectOption("#op", "insert");
      await press(page, "Search");
      assert.deepEqual((await texts(page, "article .name")).sort(), ["Ariel", "Poetry"]);
      await tick(page, "Ariel");
      assert.match(await page.innerText("#along li"), /^1 new row #\d+ category Poetry/);
      await page.selectOption("#op", "");
      await page.selectOption("#changed", "both");
      await press(page, "Search");
      assert.deepEqual(await texts(page, "article .name"), ["Emma", "Dune"]);
      await tick(page, "Dune");
      await page.getByText("2 units ticked.").waitFor();
      await page.reload();
      assert.deepEqual(await texts(page, "article:has(> :checked) .name"), ["Dune"]);
      await page.goBack();
      await page.locator("#along li").waitFor();
      assert.deepEqual(await texts(page, "article:has(> :checked) .name"), ["Ariel"]);
      await page.goto(`${origin}/runs/2?page=3`);
      assert.deepEqual((await texts(page, "article .name")).slice(-1), ["Ulysses"]);
      await page.goto(`${origin}/runs/2?status=blocked`);
      await page.locator("#along li").waitFor();
      await look("list");
      await page.focus("#search");
      for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
      assert.equal(await page.locator("#review:focus").count(), 1);
    });

    await t.test("settles a conflict column by column", async () => {
      await press(page, "Emma");
      await press(page, "Keep this for price of id 2");
      assert.deepEqual(await texts(page, "summary.heading .status"), ["blocked"]);
      await look("unit");
      await press(page, "Take this for blurb of id 2");
      assert.deepEqual(await texts(page, "summary.heading .status"), ["ready"]);
      await tick(page, "Emma");
      await press(page, "Review the ticked units");
      assert.deepEqual(await texts(page, "#comes-along .heading .name"), ["Poetry"]);
      assert.deepEqual(await texts(page, "#picked .heading .name"), ["Dune", "Emma", "Ariel"]);
      assert.deepEqual(await texts(page, "#apply button"), []);
      await press(page, "Approve");
      assert.match(await page.innerText("#apply"), /someone else must approve 3 units/);
    });

    await t.test("has another role approve by a link", async () => {
      const other = await visit(approver, await page.inputValue("#link"));
      assert.deepEqual(await texts(other, "h1"), ["Review 3 units of run 2"]);
      await other.getByLabel("Comment on your approval").fill(HOSTILE);
      await press(other, "Approve");
      assert.deepEqual(await texts(other, ".comment"), [HOSTILE]);
      assert.equal(await other.locator("#apply button").count(), hasExtension ? 0 : 1);
      assert.equal(products(), start);
    });

    await t.test("says what to do about a stale unit", async () => {
      here("UPDATE product SET price = 9 WHERE name = 'Dune'");
      await page.reload();
      await press(page, "Apply");
      assert.match(await page.innerText("main"), /is stale[^]*was changed here[^]*product Dune[^]*Nothing was written.*Compare again/);
      await look("stale");
      here("UPDATE product SET price = 10 WHERE name = 'Dune'");
      assert.equal(products(), start);
      await press(page, "Go back");
    });

    await t.test("applies once, tells so in the history, and undoes", async () => {
      await page.getByLabel("Comment for the history").fill("Spring prices");
      await look("review");
      await page.getByRole("button", { name: "Apply" }).dblclick();
      await page.getByRole("heading", { name: "Apply 1" }).waitFor();
      assert.equal(products(), "Dune 12.00 f, Emma 15.00 t, Odes 30.00 t, Ulysses 40.00 f, Ariel 8.00 t");
      assert.equal(here("SELECT blurb, (SELECT count(*) FROM syncunit.apply) FROM product WHERE name = 'Emma'"), "A matchmaker errs.|1");
      assert.deepEqual(await texts(page, ".comment"), ["Spring prices", HOSTILE]);
      assert.deepEqual(await texts(page, "#facts b"), [approver]);
      assert.deepEqual(await texts(page, "#written .name"), ["Poetry", "Dune", "Emma", "Ariel"]);
      await page.getByText("I want to undo this").click();
      await look("applied");
      here("INSERT INTO sale SELECT id FROM product WHERE name = 'Ariel'");
      await press(page, "Undo apply 1");
      assert.match(await page.innerText("main"), /sale references product[^]*product Ariel[^]*have come to depend/);
      here("DELETE FROM sale WHERE product_id <> 3");
      await press(page, "Go back");
      await page.getByText("I want to undo this").click();
      await press(page, "Undo apply 1");
      assert.equal(products(), start);
      await press(page, "History");
      assert.deepEqual(await texts(page, ".entries a"), ["Apply 2, the undo of 1", "Apply 1", "undone by 2"]);
      await look("history");
    });

    await t.test("shows values as text, and works without its script", async () => {
      there(`UPDATE product SET name = $$${HOSTILE}$$, blurb = $$${HOSTILE}$$ WHERE name = 'Ariel'`);
      await press(page, "Compare");
      await press(page, "Compare now");
      await page.fill("#search", HOSTILE);
      await press(page, "Search");
      await press(page, HOSTILE);
      assert.deepEqual(await texts(page, "h1"), [`product ${HOSTILE}`]);
      assert.equal((await texts(page, "td")).filter((text) => text === HOSTILE).length, 2);

      const plain = await visit(editor, `${origin}/runs/3?search=volume`, { javaScriptEnabled: false });
      await press(plain, "Tick all of them that are not blocked");
      await plain.goto(`${origin}/runs/3`);
      await tick(plain, "Odes");
      await press(plain, "Review the ticked units");
      assert.deepEqual(await texts(plain, ".decision"), []);
      await press(plain, "Review the other 120 units");
      assert.deepEqual(await texts(plain, ".tally .op"), ["120 changed rows"]);
    });
  });
}
