// Filters the units, and turns the ticked ones into calls. Ids stay strings: they may not fit a number.

/**
 * @template {Element} T
 * @param {new () => T} type
 * @param {string} selector
 * @param {ParentNode} [within]
 * @returns {T}
 */
function one(type, selector, within = document) {
  const element = within.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`The page has no ${selector}.`);
  return element;
}

/** @type {(id: string) => HTMLElement} */
const part = (id) => one(HTMLElement, `#${id}`);
/** @type {(id: string) => string} */
const chosen = (id) => one(HTMLSelectElement, `#${id}`).value;
/** @type {(text: string) => string} */
const folded = (text) => text.normalize("NFKC").toLowerCase();

const search = one(HTMLInputElement, "#search");
const units = [...document.querySelectorAll("article")].map((element) => ({
  element,
  box: one(HTMLInputElement, "input", element),
  details: one(HTMLDetailsElement, "details", element),
  status: element.dataset.status,
  name: folded(one(HTMLElement, "summary .name", element).textContent ?? ""),
  text: "",
}));
const byId = new Map(units.map((unit) => [unit.box.value, unit]));
const inView = () => units.filter((unit) => !unit.element.hidden);

/**
 * Inserts, updates and deletes.
 * @typedef {[number, number, number]} Counts
 */
/**
 * What ticks bring along under one value of on_blocked. Each of `pulled` has a unit, or "" for those without a name
 * here, the bits of the listed units that pull some of its rows, and how many rows those are.
 * @typedef {{leftOut: string[], pulled: [string, string, Counts][] | null}} Along
 */

const along = part("along");
/** @type {{error: Along} & Record<string, Along>} */
const cases = JSON.parse(along.dataset.cases ?? "");
const bitOf = new Map(along.dataset.units?.split(" ").map((id, place) => [id, 1n << BigInt(place)]));
const items = [...along.querySelectorAll("li")];

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
/** @type {(count: number, op: string) => string} */
const rowCount = (count, op) => counted(count, `${{ insert: "new", update: "changed" }[op] ?? "deleted"} row`);
/** @type {(a: Counts | undefined, b: Counts) => Counts} */
const added = (a = [0, 0, 0], b) => [a[0] + b[0], a[1] + b[1], a[2] + b[2]];
/** @type {(counts: Counts) => [string, number][]} */
const deletesFirst = ([inserts, updates, deletes]) =>
  Object.entries({ delete: deletes, update: updates, insert: inserts }).filter(([, count]) => count > 0);

/**
 * Lists the rows of other units that these bring along, and returns the sentences that sum that up.
 * @param {string[]} ids
 * @param {string} onBlocked
 * @returns {string}
 */
function showAlong(ids, onBlocked) {
  const { leftOut, pulled } = cases[onBlocked] ?? cases.error;
  const ticks = ids.reduce((bits, id) => bits | (bitOf.get(id) ?? 0n), 0n);
  const ticked = new Set(ids);
  /** @type {Map<string | undefined, Counts>} */
  const brought = new Map();
  for (const [unit, by, counts] of pulled ?? []) {
    if (!ticked.has(unit) && (BigInt(by) & ticks) !== 0n) brought.set(unit, added(brought.get(unit), counts));
  }
  /** @type {(item: HTMLElement) => number} */
  const deletesRows = (item) => Math.sign(brought.get(item.dataset.unit)?.[2] ?? 0);
  for (const item of items) {
    const counts = brought.get(item.dataset.unit);
    item.hidden = !counts;
    const labels = (counts ? deletesFirst(counts) : []).map(([op, count]) =>
      Object.assign(document.createElement("span"), { className: `op ${op}`, textContent: `${rowCount(count, op)} ` }),
    );
    one(HTMLElement, ".ops", item).replaceChildren(...labels);
  }
  along.replaceChildren(...[...items].sort((a, b) => deletesRows(b) - deletesRows(a)));
  along.hidden = brought.size === 0;
  const total = [...brought.values()].reduce(added, [0, 0, 0]);
  part("calls").classList.toggle("deletes", total[2] > 0);

  const skipped = leftOut.filter((id) => ticked.has(id));
  const more = skipped.length > 5 ? ` and ${skipped.length - 5} more` : "";
  const unknown = items.filter((item) => !item.hidden && "unknown" in item.dataset).map((item) => item.dataset.unit);
  const rows = deletesFirst(total).map(([op, count]) => rowCount(count, op));
  return (
    (skipped.length > 0 ? ` Left out: #${skipped.slice(0, 5).join(", #")}${more}.` : "") +
    (unknown.length > 0 ? ` A unit of which nobody knows who changed it never comes along, so review and tick #${unknown.slice(0, 5).join(", #")} too.` : "") +
    (pulled ? "" : " What comes along is too much for this page, so read the plan.") +
    (rows.length > 0 ? ` Rows of other units come along: ${rows.join(", ")}.` : "")
  );
}

/**
 * Puts first the units whose name holds the search in one piece, the shortest name first.
 * @param {string[]} words
 * @returns {void}
 */
function sortBy(words) {
  const phrase = words.join(" ");
  /** @type {(name: string) => number} */
  const rank = (name) => (phrase && name.includes(phrase) ? name.length : words.every((word) => name.includes(word)) ? 1e6 : 2e6);
  const sorted = [...units].sort((a, b) => rank(a.name) - rank(b.name));
  for (const list of document.querySelectorAll(".units")) {
    const wanted = sorted.map((unit) => unit.element).filter((element) => element.parentElement === list);
    if (wanted.some((element, place) => element !== list.children[place])) list.append(...wanted);
  }
}

/** @returns {void} */
function filter() {
  const words = folded(search.value).match(/\S+/g) ?? [];
  const [entity, status, op, changed] = ["entity", "status", "op", "changed"].map(chosen);
  for (const unit of units) {
    if (words.length > 0 && !unit.text) {
      const cells = unit.element.querySelectorAll(".heading > :is(.id, .entity, .name, .key, .reason), caption b, tbody th, td:not(.remark)");
      unit.text = folded([...cells].map((cell) => cell.textContent).join("\n"));
    }
    unit.element.hidden = !(
      (!entity || unit.element.dataset.entity === entity) &&
      (!status || unit.status === status) &&
      (!op || unit.element.dataset.ops?.includes(op)) &&
      (!changed || unit.element.dataset.changed === changed) &&
      words.every((word) => unit.text.includes(word))
    );
  }
  sortBy(words);
  const count = inView().length;
  const leftOut = Number(document.body.dataset.leftOut);
  const elsewhere = leftOut > 0 ? ` What you look for may be among the ${counted(leftOut, "unit")} that this page leaves out.` : "";
  // A search that finds a kept unit must show it.
  if (count < units.length) document.querySelector("#kept")?.setAttribute("open", "");
  part("filtered").textContent = count < units.length ? `${count} of the ${units.length} listed units match.${elsewhere}` : "";
  showCalls();
}

/**
 * The ticks outlast a reload in this tab. The preview of a mail program may have no storage, and then they do not.
 * @param {(storage: Storage, name: string) => void} use
 * @returns {void}
 */
function withStorage(use) {
  try {
    use(sessionStorage, `syncunit ticks ${document.body.dataset.run}`);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

/** @returns {void} */
function showCalls() {
  const ticked = units.filter((unit) => unit.box.checked);
  const ids = ticked.map((unit) => unit.box.value).sort((a, b) => a.length - b.length || a.localeCompare(b));
  const unseen = ticked.filter((unit) => unit.element.hidden).length;
  const anyBlocked = ticked.some((unit) => unit.status === "blocked");
  const onBlocked = anyBlocked ? chosen("on-blocked") : "";
  const brought = showAlong(ids, onBlocked);
  withStorage((storage, name) => storage.setItem(name, [chosen("on-blocked"), ...ids].join(" ")));

  part("ticked").textContent =
    ids.length === 0
      ? "Tick units to get the calls with which your administrator applies them."
      : `${ids.length} of ${document.body.dataset.units} ticked${unseen > 0 ? `, ${unseen} of them out of view` : ""}.${brought}`;
  part("blocked").hidden = !anyBlocked;
  part("untick").hidden = ids.length === 0;
  for (const call of ["plan", "apply"]) {
    part(call).textContent =
      "extension" in document.body.dataset
        ? `SELECT * FROM syncunit_${call}('{${ids.join(",")}}'${onBlocked && `, on_blocked => '${onBlocked}'`});`
        : `syncunit ${call} ${ids.join(" ")}${onBlocked && ` --on-blocked ${onBlocked}`}`;
    part(call).parentElement?.toggleAttribute("hidden", ids.length === 0);
    part(`copy-${call}`).textContent = `Copy ${call}`;
  }
}

/** @type {(id: string, act: () => void) => void} */
function onClick(id, act) {
  part(id).addEventListener("click", () => {
    act();
    showCalls();
  });
}

onClick("skip", () => part(part("untick").hidden ? "calls" : "copy-plan").focus());
onClick("open", () => inView().forEach((unit) => (unit.details.open = true)));
onClick("close", () => inView().forEach((unit) => (unit.details.open = false)));
onClick("tick", () => {
  inView().forEach((unit) => (unit.box.checked ||= !["blocked", "kept", "applied"].includes(unit.status ?? "")));
});
onClick("untick", () => {
  units.forEach((unit) => (unit.box.checked = false));
  // This button is about to be hidden.
  part("tick").focus();
});

for (const call of ["plan", "apply"]) {
  const button = part(`copy-${call}`);
  button.addEventListener("click", async () => {
    getSelection()?.selectAllChildren(part(call));
    try {
      await navigator.clipboard.writeText(part(call).textContent ?? "");
      button.textContent = "Copied";
    } catch {
      // Plain http has no clipboard.
      button.textContent = "Press Ctrl+C";
    }
  });
}

part("filters").addEventListener("input", filter);
part("filters").addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("change", showCalls);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});

// A link may lead to a unit that is closed or filtered out.
document.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a[href]") : null;
  const unit = byId.get(link?.getAttribute("href")?.replace("#unit-", "") ?? "");
  if (!unit) return;
  if (unit.element.hidden) one(HTMLFormElement, "#filters").reset();
  unit.details.open = true;
  filter();
});

addEventListener("beforeprint", () => {
  const closed = units.filter((unit) => !unit.details.open);
  closed.forEach((unit) => (unit.details.open = true));
  addEventListener("afterprint", () => closed.forEach((unit) => (unit.details.open = false)), { once: true });
});

withStorage((storage, name) => {
  const [onBlocked = "", ...ids] = storage.getItem(name)?.split(" ") ?? [];
  one(HTMLSelectElement, "#on-blocked").value = onBlocked;
  units.forEach((unit) => (unit.box.checked = ids.includes(unit.box.value) && !unit.box.disabled));
});
filter();
document.body.classList.add("live");
