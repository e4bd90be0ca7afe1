// The few ways in which the scripts touch Gradio's page.

export const $ = (selector) => document.querySelector(selector);

/** Resolve once every selector matches: Gradio mounts its components one by one. */
export function mounted(...selectors) {
  return new Promise((resolve) => {
    const check = () => (selectors.every($) ? resolve() : setTimeout(check, 20));
    check();
  });
}

const contents = new Map();

/** Fill the `data-panel` elements named in `panels` with HTML that the server has escaped. */
export function fill(panels = {}) {
  for (const [name, html] of Object.entries(panels)) contents.set(name, html);
  for (const panel of document.querySelectorAll("[data-panel]")) {
    const html = contents.get(panel.dataset.panel) ?? "";
    if (panel.filledWith === html) continue;
    const controls = () => [...panel.querySelectorAll(":is(button, input, select):not([tabindex])")];
    const focused = controls().indexOf(document.activeElement);
    panel.innerHTML = panel.filledWith = html;
    controls()[focused]?.focus({ preventScroll: true });
  }
}

/** Draw a panel again as the server gave it. */
export function redraw(panel) {
  panel.filledWith = null;
  fill();
}

export function emptyPanels() {
  contents.clear();
  fill();
}

/** Set a text box, and tell Gradio so. Only the part that differs is replaced, so the caret keeps its place. */
export function setText(box, text) {
  const old = box.value;
  if (old === text) return;
  let start = 0;
  let kept = 0;
  while (start < old.length && old[start] === text[start]) start++;
  while (kept < Math.min(old.length, text.length) - start && old.at(-1 - kept) === text.at(-1 - kept)) kept++;
  box.setRangeText(text.slice(start, text.length - kept), start, old.length - kept, old ? "preserve" : "end");
  box.dispatchEvent(new CustomEvent("input", { bubbles: true, detail: "script" }));
}

/** Type `text` over the selection, as the reader would. */
export function typeText(box, text) {
  if (box.readOnly) return;
  box.focus();
  document.execCommand("insertText", false, text);
}

export const showPage = (name) => $(`#${name}-button`).click();

export const isShown = (name) => $(`#${name}-button`)?.getAttribute("aria-selected") === "true";

/** Show `message` in the alert `#alert-<name>`, or hide the alert when there is none. */
export function alertWith(name, message) {
  const alert = $(`#alert-${name}`);
  alert.hidden = !message;
  alert.querySelector(".message").textContent = message ?? "";
}

/** Open a modal dialog, and resolve with the value of the button that closed it. */
export function ask(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

/** Wrap an async function so that one call runs at a time, and only the last of those waiting. */
export function latestOnly(work) {
  let waiting = null;
  let running = false;
  return async (...args) => {
    waiting = args;
    if (running) return;
    running = true;
    try {
      while (waiting) {
        const next = waiting;
        waiting = null;
        await work(...next);
      }
    } finally {
      running = false;
    }
  };
}
