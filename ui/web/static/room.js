// The open study. Every answer from the server is shown only if the visit that asked for it is
// still the current one, so nothing of one patient can appear beside another.

import { $, alertWith, ask, emptyPanels, fill } from "./dom.js";

export class Room extends EventTarget {
  /** One opening of one study: `{ study, state }`, where `state` is the server's latest account. */
  visit = null;
  #opening = 0;

  constructor(bridge, viewer, editor) {
    super();
    Object.assign(this, { bridge, viewer, editor });
  }

  /** Unsaved text is stored first, and may keep the reader where they are. */
  async open(study) {
    const opening = ++this.#opening;
    if (!(await this.#mayLeave()) || opening !== this.#opening) return;
    const visit = this.#begin(study);
    try {
      const state = await this.bridge.call("open", { study, read_first: $("#read-first").checked });
      if (visit !== this.visit) return;
      this.editor.open(state);
      this.show(state);
      document.body.dataset.study = "open";
      if (state.pending) this.draft();
    } catch (failure) {
      if (visit === this.visit) this.#failed(failure);
    }
  }

  async openNext() {
    const { study } = await this.bridge.call("next_study", { after: this.visit?.study ?? null });
    if (study !== null && study !== this.visit?.study) await this.open(study);
    else alertWith("error", "No other study is waiting. Import more on the worklist.");
  }

  /** Call the server about the open study. Resolves to null if the reader has moved on meanwhile. */
  async call(name, args = {}) {
    const visit = this.visit;
    if (!visit) return null;
    try {
      const reply = await this.bridge.call(name, { study: visit.study, ...args });
      return visit === this.visit ? reply : null;
    } catch (failure) {
      if (visit === this.visit) alertWith("error", failure.message);
      return null;
    }
  }

  /** Store the text, change one of the reader's choices, and redraft. Changes keep their order. */
  change(name, args) {
    const { visit, editor } = this;
    if (!visit?.state) return;
    visit.changes = visit.changes.then(async () => {
      if (visit !== this.visit) return;
      await editor.report.save();
      const state = visit === this.visit && (await this.call(name, args));
      if (!state) return;
      this.show(state);
      this.draft();
    });
  }

  draft() {
    const { report } = this.editor;
    alertWith("draft", null);
    document.body.dataset.draft = "pending";
    this.bridge.stream(this.visit.study, async (state) => {
      try {
        if (state.error) throw new Error(state.error);
        this.show(state);
        if (!state.pending) await report.followDraft();
      } catch (failure) {
        if (report !== this.editor.report) return;
        document.body.dataset.draft = "failed";
        this.editor.findings.placeholder = "";
        alertWith("draft", failure.message);
      }
    });
  }

  show(state) {
    if (state.study !== this.visit?.study) return;
    this.visit.state = state;
    document.body.dataset.draft = state.pending ? "pending" : "ready";
    fill(state.panels);
    this.viewer.hang(state.panes);
    this.editor.update(state);
    this.#showHeatMap();
    this.dispatchEvent(new Event("shown"));
  }

  toggleHeatMap(finding) {
    this.visit.heatMap = this.visit.heatMap === finding ? null : finding;
    this.#showHeatMap();
  }

  #showHeatMap() {
    const { state, heatMap } = this.visit;
    this.viewer.setHeatMaps(state.heat_maps[heatMap] ?? {}, heatMap);
    for (const button of document.querySelectorAll("[data-do=heat-map]")) {
      button.setAttribute("aria-pressed", button.dataset.finding === heatMap);
    }
  }

  #failed(failure) {
    this.#begin(null);
    alertWith("error", failure.message);
  }

  async #mayLeave() {
    const report = this.editor.report;
    while (report?.dirty) {
      if (!(await report.save())) return (await ask($("#leave-dialog"))) === "leave";
    }
    return true;
  }

  /** Take everything of the last patient off the screen before anything of the next goes on. */
  #begin(study) {
    this.dispatchEvent(new Event("leaving"));
    this.visit = study === null ? null : { study, state: null, heatMap: null, changes: Promise.resolve() };
    this.bridge.dropStream();
    this.editor.close();
    this.viewer.clear();
    emptyPanels();
    document.querySelectorAll("dialog[open]").forEach((dialog) => dialog.close());
    document.activeElement.blur(); // Or the keys meant for the new images would type into the new report.
    for (const name of ["error", "draft"]) alertWith(name, null);
    document.body.dataset.study = study === null ? "none" : "loading";
    delete document.body.dataset.draft;
    history.replaceState(null, "", location.pathname + location.search + (study === null ? "" : `#study=${study}`));
    return this.visit;
  }
}
