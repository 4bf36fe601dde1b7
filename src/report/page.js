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
  requires: element.dataset.requires?.match(/\d+/g) ?? [],
  text: "",
}));
const byId = new Map(units.map((unit) => [unit.box.value, unit]));
const inView = () => units.filter((unit) => !unit.element.hidden);

/** @returns {void} */
function filter() {
  const words = folded(search.value).match(/\S+/g) ?? [];
  const [entity, status, op] = ["entity", "status", "op"].map(chosen);
  for (const unit of units) {
    if (words.length > 0 && !unit.text) {
      const cells = unit.element.querySelectorAll("summary, caption b, tbody th, td");
      unit.text = folded([...cells].map((cell) => cell.textContent).join("\n"));
    }
    unit.element.hidden = !(
      (!entity || unit.element.dataset.entity === entity) &&
      (!status || unit.status === status) &&
      (!op || unit.element.dataset.ops?.includes(op)) &&
      words.every((word) => unit.text.includes(word))
    );
  }
  const count = inView().length;
  part("filtered").textContent = count < units.length ? `${count} of the ${units.length} listed units match.` : "";
  showCalls();
}

/** @returns {void} */
function showCalls() {
  const ticked = units.filter((unit) => unit.box.checked);
  const ids = ticked.map((unit) => unit.box.value).sort((a, b) => a.length - b.length || a.localeCompare(b));
  const reached = new Set(ids);
  for (const id of reached) byId.get(id)?.requires.forEach((needed) => reached.add(needed));
  const pulled = [...reached].slice(ids.length);
  const unseen = ticked.filter((unit) => unit.element.hidden).length;
  const anyBlocked = ticked.some((unit) => unit.status === "blocked");

  part("ticked").textContent =
    ids.length === 0
      ? "Tick units to get the calls that plan and apply them."
      : `${ids.length} of ${document.body.dataset.units} ticked${unseen > 0 ? `, ${unseen} of them out of view` : ""}.` +
        (pulled.length > 0 ? ` Rows of other units come along, such as #${pulled.slice(0, 3).join(", #")}; the plan lists them all.` : "");
  part("blocked").hidden = !anyBlocked;
  part("untick").hidden = ids.length === 0;
  const option = anyBlocked && chosen("on-blocked") ? `, on_blocked => '${chosen("on-blocked")}'` : "";
  for (const call of ["plan", "apply"]) {
    part(call).textContent = `SELECT * FROM syncunit_${call}('{${ids.join(",")}}'${option});`;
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

onClick("open", () => inView().forEach((unit) => (unit.details.open = true)));
onClick("close", () => inView().forEach((unit) => (unit.details.open = false)));
onClick("tick", () => {
  inView().forEach((unit) => (unit.box.checked ||= unit.status !== "blocked" && unit.status !== "applied"));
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

filter();
document.body.classList.add("live");
