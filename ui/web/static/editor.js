// The two text boxes, and what stands around them: the save status, the alerts and the live diff.

import { $, alertWith, fill, latestOnly, setText, typeText } from "./dom.js";
import { Report } from "./report.js";

/** What F2 steps through: a macro's [field], a side or a size. */
const TO_CONFIRM = /\[[^\]\n]*\]|\b(?:left|right|bilateral(?:ly)?|small|mild(?:ly)?|moderate(?:ly)?|large|severe(?:ly)?|\d+(?:\.\d+)? ?[cm]m)\b/gi;

export class Editor {
  /** The open study's Report, or null. */
  report = null;
  #signed = false;
  #draft = "";
  #diffed = null;
  #showing = false;

  constructor(bridge) {
    this.bridge = bridge;
    this.findings = $("#findings textarea");
    this.impression = $("#impression textarea");
    this.addendum = $("#addendum textarea");
    this.lastUsed = this.findings;
    for (const box of [this.findings, this.impression]) {
      box.addEventListener("input", () => this.#typed());
      box.addEventListener("focus", () => (this.lastUsed = box));
      box.addEventListener("blur", () => this.report?.save());
    }
    this.addendum.addEventListener("input", () => this.#keepAddendum());
    addEventListener("beforeunload", (event) => {
      if (!this.report?.dirty) return;
      this.report.save();
      event.preventDefault();
    });
    this.close();
  }

  open(state) {
    const report = new Report(this.bridge, state, (changed, panels) => this.#show(changed, panels));
    this.lastUsed = this.findings;
    setText(this.addendum, sessionStorage.getItem(`addendum:${report.key}`) ?? "");
    this.report = report;
    this.update(state);
  }

  /** While a draft streams into empty Findings it is a placeholder, so typing can never mix with it. */
  update(state) {
    this.#signed = state.signed;
    this.#draft = state.draft;
    this.findings.placeholder = state.placeholder;
    this.#show(this.report);
  }

  close() {
    this.report?.close();
    this.report = this.#diffed = null;
    this.findings.placeholder = "";
    for (const box of [this.findings, this.impression, this.addendum]) setText(box, "");
    this.findings.readOnly = this.impression.readOnly = true;
    for (const name of ["unsaved", "conflict", "signed", "offer"]) alertWith(name, null);
    $("#their-text").textContent = $("#save-status").textContent = "";
  }

  /** Type `text` at the caret of `box`, apart from the words around it. */
  insert(text, box = this.#signed ? this.addendum : this.lastUsed) {
    const before = box.value.slice(0, box.selectionStart);
    const after = box.value.slice(box.selectionEnd);
    typeText(box, (/\S$/.test(before) ? " " : "") + text + (/^\S/.test(after) ? " " : ""));
  }

  append(sentence) {
    this.findings.setSelectionRange(this.findings.value.length, this.findings.value.length);
    this.insert(sentence, this.findings);
  }

  selectNextToConfirm() {
    const box = this.lastUsed;
    const matches = [...box.value.matchAll(TO_CONFIRM)];
    const next = matches.find((match) => match.index >= box.selectionEnd) ?? matches[0];
    box.focus();
    if (next) box.setSelectionRange(next.index, next.index + next[0].length);
  }

  #typed() {
    if (!this.#showing) this.report?.edit({ findings: this.findings.value, impression: this.impression.value });
  }

  #keepAddendum() {
    if (!this.report) return;
    const key = `addendum:${this.report.key}`;
    if (this.addendum.value) sessionStorage.setItem(key, this.addendum.value);
    else sessionStorage.removeItem(key);
  }

  #show(report, panels = {}) {
    if (report !== this.report) return;
    this.#showing = true;
    setText(this.findings, report.text.findings);
    setText(this.impression, report.text.impression);
    this.#showing = false;
    const frozen = this.#signed && !report.dirty;
    this.findings.readOnly = this.impression.readOnly = frozen;
    document.body.toggleAttribute("data-signed", frozen);
    this.#showStatus(report);
    fill(panels);
    for (const button of document.querySelectorAll("[data-do=insert-sentence]")) {
      button.hidden = report.text.findings.includes(button.dataset.text);
    }
    this.#diff(report);
  }

  #showStatus(report) {
    const { failure, savedAt } = report;
    const { theirs, signed } = failure?.reply ?? {};
    const time = savedAt && new Date(savedAt).toLocaleTimeString([], { timeStyle: "short" });
    const status = $("#save-status");
    status.textContent = failure ? "Not saved" : report.dirty ? "Saving…" : time ? `Saved ${time}` : "No edits yet";
    status.classList.toggle("failed", Boolean(failure));
    alertWith("unsaved", failure && !report.blocked ? failure.message : null);
    alertWith("conflict", theirs && failure.message);
    alertWith("signed", signed && failure.message);
    alertWith("offer", report.offered && !this.#signed ? "A new draft is below. Your text was kept." : null);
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
