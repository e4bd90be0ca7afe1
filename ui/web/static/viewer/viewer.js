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
  "remove-ruler": (pane) => {
    pane.marks.removeRuler();
    pane.measured();
  },
  "rotate-right": (pane) => pane.orient(new DOMMatrix([0, 1, -1, 0, 0, 0])),
  "rotate-left": (pane) => pane.orient(new DOMMatrix([0, -1, 1, 0, 0, 0])),
  "flip-horizontal": (pane) => pane.orient(new DOMMatrix().flipX()),
  "flip-vertical": (pane) => pane.orient(new DOMMatrix().flipY()),
  ...Object.fromEntries(Object.keys(PRESETS).map((name) => [name, (pane) => pane.preset(name)])),
};

/** OHIF's default keys, and four more for what it lacks. */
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
  f: "single",
  m: "ruler",
  delete: "remove-ruler",
  t: "ratio",
};

export class Viewer {
  #panes = new Map();
  #html = null;
  #active = null;
  #picked = false;
  /** Which prior study hangs beside the current one, or null. */
  #prior = null;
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
    addEventListener("keydown", ({ key }) => (key === "Enter" || key === "Escape") && this.#unmark(), true);
    this.box.addEventListener("dblclick", ({ target }) => target.matches("canvas") && this.run("single"));
  }

  /** Take every image down, and drop any that is still on its way. */
  clear() {
    this.#downloads.abort();
    this.#downloads = new AbortController();
    for (const pane of this.#panes.values()) pane.close();
    this.#panes.clear();
    this.#active = this.#html = this.#prior = null;
    this.#picked = false;
    this.box.replaceChildren();
    this.#toggle("single", false);
    this.#toggle("compare", false);
    this.#choose("window");
  }

  /** Hang the `.pane` figures in `html`. One that already hangs keeps its window and zoom. */
  hang(html) {
    if (html === this.#html) return;
    this.#html = html;
    const figures = [...document.createRange().createContextualFragment(html).querySelectorAll(".pane")];
    for (const figure of figures) {
      const pane = this.#panes.get(figure.dataset.url);
      pane?.figure.querySelector("figcaption").replaceWith(figure.querySelector("figcaption"));
      pane?.marks.update();
      pane?.redraw();
      if (!pane) this.#panes.set(figure.dataset.url, new Pane(figure));
    }
    this.box.replaceChildren(...figures.map((figure) => this.#panes.get(figure.dataset.url).figure));
    this.root.querySelector("[data-viewer=compare]").disabled = !this.box.querySelector(".pane.prior");
    this.#activate(this.#picked ? this.#active : this.#all(":not(.prior)")[0]);
  }

  /** `grids` holds the heat map of `finding` by index of image. */
  setHeatMaps(grids, finding) {
    for (const pane of this.#panes.values()) pane.setHeatMap(grids[pane.figure.dataset.index] ?? null, finding);
  }

  /** The cardiothoracic ratio as its lines now stand, or "" if there is none. */
  ratio() {
    return [this.#active, ...this.#all(":not(.prior)")].find((pane) => pane?.marks.ratio && !pane.figure.dataset.prior)?.marks.ratio ?? "";
  }

  /** The last length measured on the current study, in millimetres, or "". A prior's film has none. */
  length() {
    const { length } = this.#current().marks;
    return length ? length.toFixed(length < 10 ? 1 : 0) : "";
  }

  run(command) {
    if (!this.#active || this.#button(command)?.disabled) return;
    if (command in PANE_COMMANDS) return PANE_COMMANDS[command](this.#active);
    if (command === "next" || command === "previous") return this.#step(command === "next" ? 1 : -1);
    if (command === "pan" || command === "ruler") return this.#choose(this.root.dataset.tool === command ? "window" : command);
    if (command === "ratio") this.#active.marks.showsRatio = !this.#active.marks.showsRatio;
    if (command === "single") this.#toggle("single");
    if (command === "compare") this.#nextPrior();
    this.#active.redraw();
    this.#activate(this.#active);
  }

  #button(name) {
    return this.root.querySelector(`[data-viewer=${name}]`);
  }

  #toggle(name, force) {
    this.#button(name).setAttribute("aria-pressed", this.root.classList.toggle(name, force));
  }

  #choose(tool) {
    this.root.dataset.tool = tool;
    for (const name of ["pan", "ruler"]) this.#button(name).setAttribute("aria-pressed", name === tool);
  }

  #unmark() {
    this.#active?.marks.placeAt(null);
    this.#active?.redraw();
  }

  #all(which) {
    return [...this.box.querySelectorAll(`.pane${which}`)].map((figure) => this.#panes.get(figure.dataset.url));
  }

  #nextPrior() {
    const next = (this.#prior ?? -1) + 1;
    this.#active = this.#current();
    this.#prior = this.#all(`[data-prior="${next}"]`).length ? next : null;
    this.#toggle("single", false);
    this.#toggle("compare", this.#prior !== null);
  }

  /** The current study's image that is active, or that hangs beside the active prior. */
  #current() {
    return [this.#active, ...this.#active.linked].find((pane) => !pane.figure.dataset.prior) ?? this.#all(":not(.prior)")[0];
  }

  #step(by) {
    const own = this.#all(":not(.prior)");
    this.#picked = true;
    this.#activate(own.at((own.indexOf(this.#current()) + by) % own.length));
  }

  /** With a prior, one view hangs beside the prior's like view, or beside all its images if it has none like. */
  #activate(active) {
    this.#active = active;
    const current = this.#current();
    const earlier = this.#all(`[data-prior="${this.#prior}"]`);
    const like = earlier.filter((pane) => pane.marks.kind === current.marks.kind);
    const hung = earlier.length ? [current, ...(like.length ? like : earlier)] : this.#all(":not(.prior)");
    const shown = this.root.classList.contains("single") ? [active] : hung;
    for (const pane of this.#panes.values()) {
      const joins = like.includes(pane) && !pane.linked.includes(current);
      pane.linked = pane === current || like.includes(pane) ? [current, ...like].filter((other) => other !== pane) : [];
      if (joins) pane.follow(current);
      pane.figure.classList.toggle("active", pane === active);
      pane.figure.classList.toggle("leading", pane === shown[0]);
      pane.figure.hidden = !shown.includes(pane);
      if (!pane.figure.hidden && !pane.figure.dataset.state) this.#fetch(pane);
    }
    this.box.dataset.layout = shown.length === 1 || earlier.length ? "even" : "leading";
    this.box.style.setProperty("--others", Math.max(1, shown.length - 1));
    this.#button("ruler").disabled = !active.marks.hasSpacing;
    this.#button("ratio").disabled = active.marks.kind !== 0;
    this.#button("ratio").setAttribute("aria-pressed", active.marks.showsRatio);
  }

  async #fetch(pane) {
    const { dataset } = pane.figure;
    dataset.state = "loading";
    try {
      const response = await fetch(dataset.url, { signal: this.#downloads.signal });
      if (!response.ok) throw Object.assign(new Error(), await response.json());
      const pixels = new Uint16Array(await response.arrayBuffer());
      pane.show(new Raster(pixels, Number(dataset.columns), Number(dataset.rows)));
    } catch ({ detail }) {
      pane.figure.querySelector(".film").dataset.cause = detail ? `The server says: ${detail}.` : "Refresh the page.";
      dataset.state = "failed";
    }
  }
}
