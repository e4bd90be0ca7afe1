// "Inspect the filter": the sliders preview a filter, and nothing is stored until it is applied.

import { fill, isShown, latestOnly } from "./dom.js";

const REST_MS = 700;

export class Inspector {
  /** What the controls show: `{ mode, tau, tau_high }`, or null with nothing to inspect. */
  settings = null;
  #stored = null;
  #resting;

  constructor(room) {
    this.room = room;
    room.addEventListener("leaving", () => (this.settings = this.#stored = null));
    room.addEventListener("shown", () => this.#studyShown(room.visit.state));
  }

  /** The values for Gradio's three controls. */
  controls() {
    return [this.settings.mode, this.settings.tau, this.settings.tau_high];
  }

  /** A number box that was cleared shows 0. */
  preview(mode, ...thresholds) {
    const [tau, tau_high] = thresholds.map((value) => value ?? 0);
    if (!this.settings || ![tau, tau_high].every((value) => Number.isFinite(value) && Math.abs(value) <= 1)) return;
    const moved = tau !== this.settings.tau || tau_high !== this.settings.tau_high;
    this.settings = { mode, tau, tau_high };
    this.#refilter();
    if (!moved) return;
    clearTimeout(this.#resting);
    document.body.dataset.modes = "pending";
    this.#resting = setTimeout(() => this.#compareModes(), REST_MS);
  }

  apply() {
    if (this.settings) this.room.change("set_filter", this.settings);
  }

  restoreDefaults() {
    this.#stored = null;
    this.room.change("set_filter", { mode: "dynamic", tau: null, tau_high: null });
  }

  refresh() {
    this.#refilter();
    this.#compareModes();
  }

  /** The three drafts run the decoder, so they follow a slider only once it has come to rest. */
  #compareModes = latestOnly(async () => {
    if (!this.settings || !isShown("inspect") || this.room.visit.state.pending) return;
    const { tau, tau_high } = this.settings;
    document.body.dataset.modes = "pending";
    const reply = await this.room.call("compare_modes", { tau, tau_high });
    document.body.dataset.modes = "ready";
    if (reply) fill(reply.panels);
  });

  #refilter = latestOnly(async () => {
    const reply = this.settings && isShown("inspect") && (await this.room.call("refilter", this.settings));
    if (reply) fill(reply.panels);
  });

  #studyShown(state) {
    document.body.toggleAttribute("data-inspectable", Boolean(state.filter));
    if (!state.filter || state.pending) return;
    if (this.#stored !== JSON.stringify(state.filter)) {
      this.#stored = JSON.stringify(state.filter);
      this.settings = state.filter;
      this.room.bridge.emit("filter_loaded");
    }
    this.refresh();
  }
}
