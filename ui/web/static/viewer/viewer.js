// The light box: hangs a study's images, fetches their pixels and runs the toolbar and its keys.

import { PRESETS, Pane } from "./pane.js";
import { Raster } from "./raster.js";

/** What the toolbar's `data-viewer` buttons do to the active pane. */
const PANE_COMMANDS = {
  invert: (pane) => pane.invert(),
  "zoom-in": (pane) => pane.zoomBy(1.25),
  "zoom-out": (pane) => pane.zoomBy(0.8),
  fit: (pane) => pane.fit(),
  actual: (pane) => pane.actualSize(),
  reset: (pane) => pane.reset(),
  "rotate-right": (pane) => pane.orient(new DOMMatrix([0, 1, -1, 0, 0, 0])),
  "rotate-left": (pane) => pane.orient(new DOMMatrix([0, -1, 1, 0, 0, 0])),
  "flip-horizontal": (pane) => pane.orient(new DOMMatrix().flipX()),
  "flip-vertical": (pane) => pane.orient(new DOMMatrix().flipY()),
  ...Object.fromEntries(Object.keys(PRESETS).map((name) => [name, (pane) => pane.preset(name)])),
};

/** OHIF's default keys, with `c` and `f` for the two layouts that it lacks. */
export const VIEWER_KEYS = {
  i: "invert",
  "+": "zoom-in",
  "-": "zoom-out",
  "=": "fit",
  " ": "reset",
  r: "rotate-right",
  l: "rotate-left",
  h: "flip-horizontal",
  v: "flip-vertical",
  ...Object.fromEntries(Object.keys(PRESETS).map((name, index) => [index + 1, name])),
  pagedown: "next",
  pageup: "previous",
  arrowright: "next",
  arrowleft: "previous",
  c: "compare",
  f: "enlarge",
};

export class Viewer {
  #panes = new Map();
  #html = null;
  #active = null;
  #picked = false;
  #downloads = new AbortController();

  constructor(root) {
    this.root = root;
    this.box = root.querySelector(".light-box");
    root.addEventListener("click", ({ target }) => {
      const button = target.closest("[data-viewer]");
      if (button) this.run(button.dataset.viewer);
    });
    this.box.addEventListener("pointerdown", ({ target }) => {
      const figure = target.closest(".pane");
      if (!figure) return;
      this.#picked = true;
      this.#activate(this.#panes.get(figure.dataset.url));
    });
    this.box.addEventListener("dblclick", ({ target }) => target.matches("canvas") && this.run("single"));
    new ResizeObserver(() => this.#arrange()).observe(this.box);
  }

  /** Take every image down, and drop any that is still on its way. */
  clear() {
    this.#downloads.abort();
    this.#downloads = new AbortController();
    this.#panes.forEach((pane) => pane.close());
    this.#panes.clear();
    this.#active = this.#html = null;
    this.#picked = false;
    this.box.replaceChildren();
    this.#toggle("single", false);
    this.#toggle("compare", false);
  }

  /** Hang the `.pane` figures in `html`. One that already hangs keeps its window and zoom. */
  hang(html) {
    if (html === this.#html) return;
    this.#html = html;
    const figures = [...document.createRange().createContextualFragment(html).querySelectorAll(".pane")];
    for (const figure of figures) {
      const pane = this.#panes.get(figure.dataset.url);
      if (pane) pane.figure.querySelector("figcaption").replaceWith(figure.querySelector("figcaption"));
      else this.#panes.set(figure.dataset.url, new Pane(figure));
    }
    this.box.replaceChildren(...figures.map((figure) => this.#panes.get(figure.dataset.url).figure));
    this.root.querySelector("[data-viewer=compare]").disabled = !this.box.querySelector(".pane.prior");
    this.#activate(this.#picked ? this.#active : this.#hung()[0]);
  }

  /** `grids` holds the heat map of `finding` by index of image. */
  setHeatMaps(grids, finding) {
    this.#panes.forEach((pane) => pane.setHeatMap(grids[pane.figure.dataset.index] ?? null, finding));
  }

  run(command) {
    if (!this.#active || this.root.querySelector(`[data-viewer=${command}]`)?.disabled) return;
    if (command in PANE_COMMANDS) return PANE_COMMANDS[command](this.#active);
    if (command === "next" || command === "previous") return this.#step(command === "next" ? 1 : -1);
    if (command === "pan") return void (this.root.dataset.tool = this.#toggle("pan") ? "pan" : "window");
    if (command === "compare") this.#toggle("single", false);
    this.#toggle(command);
    this.#step(0);
  }

  #toggle(name, force) {
    const on = this.root.classList.toggle(name, force);
    this.root.querySelector(`[data-viewer=${name}]`).setAttribute("aria-pressed", on);
    return on;
  }

  #hung() {
    const figures = this.root.classList.contains("compare") ? ".pane" : ".pane:not(.prior)";
    return [...this.box.querySelectorAll(figures)].map((figure) => this.#panes.get(figure.dataset.url));
  }

  #step(by) {
    const hung = this.#hung();
    this.#picked = true;
    this.#activate(hung.at((Math.max(hung.indexOf(this.#active), 0) + by) % hung.length));
  }

  #activate(active) {
    this.#active = active;
    const shown = this.root.classList.contains("single") ? [active] : this.#hung();
    for (const pane of this.#panes.values()) {
      pane.figure.classList.toggle("active", pane === active);
      pane.figure.hidden = !shown.includes(pane);
      if (!pane.figure.hidden && !pane.figure.dataset.state) this.#fetch(pane);
    }
    this.#arrange();
  }

  /** Choose the number of columns that makes the images largest. */
  #arrange() {
    const count = this.box.querySelectorAll(".pane:not([hidden])").length;
    const side = (columns) =>
      Math.min(this.box.clientWidth / columns, this.box.clientHeight / Math.ceil(count / columns));
    let best = 1;
    for (let columns = 2; columns <= count; columns++) if (side(columns) >= side(best)) best = columns;
    this.box.style.setProperty("--columns", best);
  }

  async #fetch(pane) {
    const { dataset } = pane.figure;
    dataset.state = "loading";
    try {
      const response = await fetch(dataset.url, { signal: this.#downloads.signal });
      if (!response.ok) throw new Error(response.statusText);
      const pixels = new Uint16Array(await response.arrayBuffer());
      pane.show(new Raster(pixels, Number(dataset.columns), Number(dataset.rows)));
    } catch {
      dataset.state = "failed";
    }
  }
}
