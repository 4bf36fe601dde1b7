// Saves each tick at once, shows what the ticks bring along, and follows a job. The screen also works without it.

/**
 * The part of a page that has this id.
 * @param {string} markup
 * @param {string} id
 * @returns {HTMLElement | null}
 */
const partOf = (markup, id) => new DOMParser().parseFromString(markup, "text/html").getElementById(id);

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement} footer
 * @returns {void}
 */
function watchTicks(form, footer) {
  /** @type {AbortController | undefined} */
  let asking;
  /** @type {Promise<unknown>} */
  let saved = Promise.resolve();

  /** @returns {Promise<void>} */
  async function showAlong() {
    asking?.abort();
    const { signal } = (asking = new AbortController());
    try {
      const answer = await fetch(form.action, { signal });
      const fresh = partOf(await answer.text(), "ticked");
      footer.replaceChildren(...(fresh?.childNodes ?? ["What comes along cannot be shown now. The review says why."]));
    } catch {
      if (!signal.aborted) footer.textContent = "The screen does not answer. Reload the page to see which ticks are saved.";
    }
  }

  form.addEventListener("change", ({ target }) => {
    if (!(target instanceof HTMLInputElement)) return;
    const body = new URLSearchParams({ listed: target.value, then: "stay", ...(target.checked && { unit: target.value }) });
    // Two quick clicks on one box must arrive in their order.
    saved = saved.then(() => fetch(form.action, { method: "POST", body, keepalive: true })).catch(() => undefined);
    void saved.then(showAlong);
  });
  if (footer.dataset.count !== "0") void showAlong();
}

/**
 * @param {HTMLElement} progress
 * @returns {Promise<void>}
 */
async function followJob(progress) {
  try {
    // The server holds each answer back for a moment.
    let answer;
    while ((answer = await fetch("?in_background=true")).status === 202) {
      progress.replaceChildren(...(partOf(await answer.text(), "progress")?.childNodes ?? []));
    }
    location.reload();
  } catch {
    progress.textContent = "The screen does not answer. The work may still go on, so look again in a moment.";
  }
}

const [ticks, ticked, progress, search, link] = ["ticks", "ticked", "progress", "search", "link"].map((id) => document.getElementById(id));
if (ticks instanceof HTMLFormElement && ticked) watchTicks(ticks, ticked);
if (progress) void followJob(progress);

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && search && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});

const copy = document.getElementById("copy-link");
copy?.addEventListener("click", async () => {
  if (!(link instanceof HTMLInputElement)) return;
  link.select();
  copy.textContent = await navigator.clipboard.writeText(link.value).then(
    () => "Copied",
    () => "Press Ctrl+C",
  );
});

// A page that the browser has kept for Back would show ticks and statuses that are out of date.
addEventListener("pageshow", (event) => event.persisted && location.reload());
document.body.classList.add("live");
