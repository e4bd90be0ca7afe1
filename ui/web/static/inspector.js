// "Inspect the filter": the image beside both priors. The controls preview a filter, and store nothing until it is used.

import { $, fill, isShown, latestOnly } from "./dom.js";
import { Pane } from "./viewer/pane.js";
import { Raster } from "./viewer/raster.js";

const REST_MS = 700;

export class Inspector {
  /** What the controls show: `{ mode, tau, tau_high }`, or null with nothing to inspect. */
  settings = null;
  #stored = null;
  #resting;
  #pane = null;

  constructor(room) {
    this.room = room;
    room.addEventListener("leaving", () => {
      this.settings = this.#stored = null;
      this.#takeDownFilm();
    });
    room.addEventListener("shown", () => this.#studyShown(room.visit.state));
    addEventListener("input", ({ target }) => target.closest("#filter-controls") && this.#preview(target));
    addEventListener("change", ({ target }) => target.closest("#filter-controls") && this.#showControls());
    for (const type of ["pointerover", "focusin"]) {
      addEventListener(type, ({ target }) => this.#showHeatMap(target.closest?.(".scores [data-finding]")?.dataset.finding));
    }
  }

  apply() {
    if (this.settings) this.room.change("set_filter", this.settings);
  }

  restoreDefaults() {
    this.#stored = null;
    this.room.change("set_filter", { mode: "dynamic", tau: null, tau_high: null });
  }

  refresh() {
    if (!this.settings || !isShown("inspect") || !$("#filter-controls")) return;
    this.#showControls();
    this.#hangFilm();
    this.#refilter();
    this.#compareModes();
  }

  /** A number box that was cleared counts as 0. */
  #preview(input) {
    const value = input.name === "mode" ? input.value : Number(input.value);
    if (!this.settings || Math.abs(value) > 1) return;
    this.settings = { ...this.settings, [input.name]: value };
    this.#showControls(input);
    this.#refilter();
    if (input.name === "mode") return;
    clearTimeout(this.#resting);
    document.body.dataset.modes = "pending";
    this.#resting = setTimeout(() => this.#compareModes(), REST_MS);
  }

  #showControls(typedIn) {
    for (const input of document.querySelectorAll("#filter-controls input")) {
      if (input.type === "radio") input.checked = input.value === this.settings?.mode;
      else if (input !== typedIn) input.value = this.settings?.[input.name];
    }
  }

  /** The three drafts run the drafter, so they follow a slider only once it has come to rest. */
  #compareModes = latestOnly(async () => {
    if (!this.settings || !isShown("inspect") || this.room.visit.state.pending) return;
    const { tau, tau_high } = this.settings;
    document.body.dataset.modes = "pending";
    const reply = await this.room.call("compare_modes", { tau, tau_high });
    document.body.dataset.modes = "ready";
    if (reply) fill(reply.panels);
  });

  #refilter = latestOnly(async () => {
    const reply = this.settings && (await this.room.call("refilter", this.settings));
    if (!reply) return;
    fill(reply.panels);
    for (const slider of document.querySelectorAll("#filter-controls [type=range]")) [slider.min, slider.max] = reply.span;
    this.#showControls(document.activeElement.type === "number" && document.activeElement);
  });

  /** The study's first image, which is its frontal one if it has any. */
  async #hangFilm() {
    const figure = document.createRange().createContextualFragment(this.room.visit.state.panes).querySelector(".pane:not(.prior)");
    if (!figure || figure.dataset.url === this.#pane?.figure.dataset.url) return;
    this.#takeDownFilm();
    $("#inspected-film").append(figure);
    const pane = new Pane(figure);
    this.#pane = pane;
    pane.marks.showsRatio = false;
    const response = await fetch(figure.dataset.url).catch(() => null);
    const pixels = response?.ok && new Uint16Array(await response.arrayBuffer());
    if (pixels) pane.show(new Raster(pixels, Number(figure.dataset.columns), Number(figure.dataset.rows)));
    else figure.dataset.state = "failed";
  }

  #takeDownFilm() {
    this.#pane?.close();
    this.#pane?.figure.remove();
    this.#pane = null;
  }

  #showHeatMap(finding) {
    if (!this.#pane || !isShown("inspect")) return;
    this.#pane.setHeatMap(this.room.visit.state.heat_maps[finding]?.[this.#pane.figure.dataset.index] ?? null, finding);
  }

  #studyShown(state) {
    document.body.toggleAttribute("data-inspectable", Boolean(state.filter));
    if (!state.filter || state.pending) return;
    if (this.#stored !== JSON.stringify(state.filter)) {
      this.#stored = JSON.stringify(state.filter);
      this.settings = state.filter;
    }
    this.refresh();
  }
}
