// The open study. Every answer from the server is shown only if the visit that asked for it is
// still the current one, so nothing of one patient can appear beside another.

import { explained } from "./bridge.js";
import { $, alertWith, ask, emptyPanels, fill, isShown, showPage } from "./dom.js";
import { browserStore } from "./stores.js";

const addressOf = (study) => location.pathname + location.search + (study === null ? "" : `#study=${study}`);

export class Room extends EventTarget {
  /** One opening of one study: `{ study, state }`, where `state` is the server's latest account. */
  visit = null;
  /** Whether a study is being opened, so that no key has a report to go to. */
  opening = false;
  #opening = 0;
  /** The box that the reader was typing in, where they will expect to be in the next study. */
  #typingIn = null;

  constructor(bridge, viewer, editor) {
    super();
    Object.assign(this, { bridge, viewer, editor });
  }

  /** Unsaved text is stored first, and may keep the reader where they are. */
  async open(study) {
    const opening = ++this.#opening;
    this.#holdKeys();
    const leaves = await this.#mayLeave();
    if (opening !== this.#opening) return;
    if (!leaves) return this.#stay();
    const visit = this.#begin(study);
    try {
      const state = await this.bridge.call("open", { study, read_first: $("#read-first").checked });
      if (visit !== this.visit) return;
      this.editor.open(state);
      this.show(state);
      document.body.dataset.study = "open";
      this.#ready();
      if (state.pending) this.draft();
      if (state.unchecked_priors) this.#repairPriors(visit);
    } catch (failure) {
      if (visit === this.visit) this.#failed(failure);
    }
  }

  /** The next one in the order in which the worklist stands. */
  async openNext() {
    const opening = ++this.#opening;
    const [column, descending] = JSON.parse($("#worklist .outcome[data-order]")?.dataset.order ?? '["study", true]');
    const order = [column, descending, browserStore.getItem("urgent-first") === "true"];
    const fromTop = isShown("worklist") && !this.visit?.state?.assigned;
    this.#holdKeys();
    try {
      const { study } = await this.bridge.call("next_study", { after: fromTop ? null : (this.visit?.study ?? null), order });
      if (opening !== this.#opening) return;
      if (study !== null && study !== this.visit?.study) return await this.open(study);
      if (this.visit?.state?.assigned) showPage("reader-studies");
      else alertWith("error", "No other study is waiting. Import more on the worklist.");
    } catch (failure) {
      alertWith("error", failure.message);
    }
    this.#stay();
  }

  /** Call the server about the open study. Resolves to null if the reader has moved on meanwhile. */
  async call(name, args = {}) {
    const visit = this.visit;
    if (!visit) return null;
    try {
      const reply = await this.bridge.call(name, { study: visit.study, ...args });
      if (visit !== this.visit) return null;
      alertWith("error", null);
      return reply;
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
      await editor.save();
      const state = visit === this.visit && (await this.call(name, args));
      if (!state) return;
      this.show(state);
      if (!state.signed) this.draft();
    });
  }

  draft() {
    const { report } = this.editor;
    alertWith("draft", null);
    document.body.dataset.draft = "pending";
    this.bridge.stream(this.visit.study, async (state) => {
      try {
        if (state.error) throw new Error(state.error);
        if (state.later) this.#askAgain(this.visit);
        if (state.study) this.show(state);
        if (!state.pending) await report.followDraft();
      } catch (failure) {
        if (report !== this.editor.report) return;
        document.body.dataset.draft = "failed";
        this.editor.findings.placeholder = "";
        alertWith("draft", failure.message);
      }
    });
  }

  /** Hang any image that the PACS has sent since the study was opened, and say so. True if there was one. */
  async showLateImages() {
    const shown = document.querySelectorAll(".pane:not(.prior)").length;
    const state = await this.call("late_images", { shown });
    if (!state?.study) return false;
    this.show(state);
    if (state.pending) this.draft();
    alertWith("error", "The report was not signed: a new image of this study has just arrived. Read it, and sign again.");
    return true;
  }

  /** A slow drafter works in the background, so the page looks in now and then. */
  #askAgain(visit) {
    clearTimeout(visit.asking);
    visit.asking = setTimeout(() => visit === this.visit && visit.state.pending && this.draft(), 2000);
  }

  show(state) {
    if (state.study !== this.visit?.study) return;
    this.visit.state = state;
    document.body.dataset.draft = state.pending ? "pending" : "ready";
    document.body.toggleAttribute("data-assigned", state.assigned);
    fill(state.panels);
    this.viewer.hang(state.panes);
    this.editor.update(state);
    this.#showHeatMap();
    this.dispatchEvent(new Event("shown"));
  }

  close() {
    this.opening = false;
    this.#begin(null);
  }

  toggleHeatMap(finding) {
    this.setHeatMap(this.visit.heatMap === finding ? null : finding);
  }

  setHeatMap(finding) {
    if (!this.visit?.state) return;
    this.visit.heatMap = finding;
    this.#showHeatMap();
  }

  async #repairPriors(visit) {
    const reply = await this.bridge.call("repair_priors", { study: visit.study }).catch(() => null);
    if (reply && visit === this.visit) this.viewer.hang(reply.panes);
  }

  /** From here on, a key would be meant for the next patient. */
  #holdKeys() {
    if (!this.opening) this.#typingIn = document.activeElement.closest("#findings textarea");
    this.opening = true;
    document.activeElement.blur();
    this.editor.lock(true);
    this.dispatchEvent(new Event("holding"));
  }

  #ready() {
    this.opening = false;
    this.#typingIn?.focus();
  }

  #stay() {
    this.#ready();
    if (this.editor.report) this.editor.lock(false);
    history.replaceState(null, "", addressOf(this.visit?.study ?? null));
  }

  #showHeatMap() {
    const { state, heatMap } = this.visit;
    this.viewer.setHeatMaps(state.heat_maps[heatMap] ?? {}, heatMap);
    for (const button of document.querySelectorAll("[data-do=heat-map]")) {
      button.setAttribute("aria-pressed", button.dataset.finding === heatMap);
    }
  }

  #failed(failure) {
    this.opening = false;
    this.#begin(null);
    alertWith("error", explained(failure));
  }

  async #mayLeave() {
    await this.editor.composer?.idle;
    while (this.editor.dirty) {
      if (!(await this.editor.save())) return (await ask($("#leave-dialog"))) === "leave";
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
    for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
    document.activeElement.blur(); // Or the keys meant for the new images would type into the new report.
    for (const name of ["error", "draft"]) alertWith(name, null);
    document.body.dataset.study = study === null ? "none" : "loading";
    delete document.body.dataset.draft;
    const address = addressOf(study);
    history[study === null || location.href.endsWith(address) ? "replaceState" : "pushState"](null, "", address);
    return this.visit;
  }
}
