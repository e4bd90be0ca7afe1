// The two text boxes, and what stands around them: the save status, the alerts and the live diff.

import { Composer } from "./composer.js";
import { $, alertWith, fill, latestOnly, redraw, setText, typeText } from "./dom.js";
import { Fields } from "./fields.js";
import { Report } from "./report.js";

/** What F2 steps through: the [fields] and, once there are none, each side and size. */
const FIELD = /\[[^\]]*\]/g;
const TO_CONFIRM = /\b(?:left|right|bilateral(?:ly)?|small|mild(?:ly)?|moderate(?:ly)?|large|severe(?:ly)?|\d+(?:\.\d+)? ?[cm]m)\b/gi;

/** It fires "rows" whenever the list of observations has been drawn again. */
export class Editor extends EventTarget {
  /** The open study's Report and Composer, or null. */
  report = null;
  composer = null;
  #signed = false;
  #locked = true;
  #draft = "";
  #diffed = null;
  #composed = null;

  constructor(bridge) {
    super();
    this.bridge = bridge;
    this.findings = $("#findings textarea");
    this.impression = $("#impression textarea");
    this.addendum = $("#addendum textarea");
    this.fields = new Fields(bridge);
    this.lastUsed = this.findings;
    for (const box of [this.findings, this.impression]) {
      box.addEventListener("input", (event) => event.detail !== "script" && this.#typed(box));
      box.addEventListener("focus", () => (this.lastUsed = box));
      box.addEventListener("blur", () => this.#left(box));
      box.addEventListener("beforeinput", (event) => {
        if (!event.inputType.startsWith("history")) return;
        event.preventDefault();
        this.undo(event.inputType === "historyRedo");
      });
    }
    addEventListener("beforeunload", (event) => {
      if (!this.dirty) return;
      this.save();
      event.preventDefault();
    });
    this.close();
  }

  get dirty() {
    return Boolean(this.report?.dirty) || this.fields.dirty;
  }

  get writable() {
    return Boolean(this.report) && !this.#signed && !this.#locked;
  }

  open(state) {
    const report = new Report(this.bridge, state, (changed, panels) => this.#show(changed, panels));
    this.composer = new Composer(this.bridge, report, state.marks, {
      shown: () => this.dispatchEvent(new Event("rows")),
      select: (_start, end) => {
        // The server counts characters, and the box counts UTF-16 units.
        const at = (count) => [...this.findings.value].slice(0, count).join("").length;
        this.findings.focus();
        this.findings.setSelectionRange(at(end), at(end));
      },
    });
    this.lastUsed = this.findings;
    this.report = report;
    this.#locked = false;
    this.fields.open(state);
    this.update(state);
  }

  update(state) {
    this.#signed = this.report.frozen = state.signed;
    this.#draft = state.draft;
    this.findings.placeholder = state.placeholder;
    this.fields.update(state);
    this.#composed = null;
    this.#show(this.report);
  }

  close() {
    this.report?.close();
    this.composer?.close();
    this.report = this.composer = this.#diffed = this.#composed = null;
    this.findings.placeholder = "";
    this.fields.close();
    for (const box of [this.findings, this.impression]) setText(box, "");
    this.lock(true);
    for (const name of ["unsaved", "conflict", "signed", "offer", "refused", "heading"]) alertWith(name, null);
    $("#their-text").textContent = $("#save-status").textContent = "";
  }

  /** While a study is being left, no key may reach its report. */
  lock(locked) {
    this.#locked = locked;
    const frozen = this.#signed && !this.report?.dirty;
    this.findings.readOnly = this.impression.readOnly = $("#add-finding").readOnly = locked || frozen;
    this.fields.lock(locked, this.#signed);
  }

  /** Resolves to whether all that was typed or commanded is stored. */
  async save() {
    const { report, composer } = this;
    await composer?.idle;
    return !report || (await Promise.all([report.save(), this.fields.save()])).every(Boolean);
  }

  /** See `Composer.run`. */
  async run(command, then) {
    return this.writable && this.composer.run(command, then);
  }

  undo(forward) {
    if (this.writable) this.composer.undo(forward);
  }

  takeDraft() {
    this.composer.note();
    return this.report.takeDraft();
  }

  redrawRows() {
    redraw($("#rows"));
    this.dispatchEvent(new Event("rows"));
  }

  focus() {
    (this.#signed ? this.addendum : this.lastUsed).focus();
  }

  /** Type `text` at the caret, apart from the words around it. */
  insert(text) {
    const box = this.#signed ? this.addendum : this.lastUsed;
    const before = box.value.slice(0, box.selectionStart);
    const after = box.value.slice(box.selectionEnd);
    typeText(box, (/\S$/.test(before) ? " " : "") + text + (/^\S/.test(after) ? " " : ""));
  }

  /** Fields are taken in reading order: the one after a selected field, and otherwise the first. */
  selectNextToConfirm() {
    const boxes = this.#signed ? [this.addendum] : [this.findings, this.impression];
    const own = boxes.filter((box) => box !== this.impression || !this.report?.follows);
    const find = (pattern, where) => where.flatMap((box) => [...box.value.matchAll(pattern)].map((m) => [box, m.index, m.index + m[0].length]));
    const fields = find(FIELD, own);
    const box = this.#signed ? this.addendum : this.lastUsed;
    const places = fields.length ? fields : find(TO_CONFIRM, [box]);
    const selected = fields.findIndex(([each, start, end]) => each === box && start === box.selectionStart && end === box.selectionEnd);
    const next = (fields.length ? fields[selected + 1] : places.find(([, start]) => start >= box.selectionEnd)) ?? places[0];
    (next?.[0] ?? box).focus();
    next?.[0].setSelectionRange(next[1], next[2]);
  }

  #typed(box) {
    if (!this.report) return;
    this.composer.note(box);
    for (const name of ["refused", "error"]) alertWith(name, null);
    if (box === this.impression) this.report.follows = !box.value.trim();
    this.report.edit({ findings: this.findings.value, impression: this.impression.value });
  }

  /** Typed findings displace the template's denials only now, so that no text moves under the caret. */
  #left(box) {
    const onlyTheWindow = document.activeElement === box;
    if (box === this.findings && !onlyTheWindow) this.run({ verb: "tidy" });
    this.report?.save();
  }

  #show(report, panels = {}) {
    if (report !== this.report) return;
    setText(this.findings, report.text.findings);
    setText(this.impression, report.text.impression);
    this.lock(this.#locked);
    document.body.toggleAttribute("data-signed", this.#signed && !report.dirty);
    this.#showStatus(report);
    fill(panels);
    if (this.#composed !== report.text.findings) this.composer.refresh();
    this.#composed = report.text.findings;
    this.#diff(report);
  }

  #showStatus(report) {
    const { failure, savedAt } = report;
    const { theirs, signed } = failure?.reply ?? {};
    const status = $("#save-status");
    status.textContent = failure ? "Not saved" : report.dirty ? "Saving…" : savedAt ? `Saved ${savedAt}` : "No edits yet";
    status.classList.toggle("failed", Boolean(failure));
    alertWith("unsaved", failure && !report.blocked ? failure.message : null);
    alertWith("conflict", theirs && failure.message);
    alertWith("signed", signed && failure.message);
    alertWith("offer", report.offered && !this.#signed ? "There is a new draft. Your text was kept." : null);
    $("#their-text").textContent = theirs ? `${theirs.findings}\n\nImpression: ${theirs.impression}` : "";
  }

  #diff = latestOnly(async (report) => {
    const texts = { before: report.baseline || this.#draft, after: report.text.findings };
    if (report !== this.report || this.#diffed === JSON.stringify(texts)) return;
    const reply = await this.bridge.call("diff", texts).catch(() => null);
    if (!reply || report !== this.report) return;
    this.#diffed = JSON.stringify(texts);
    fill(reply.panels);
  });
}
