// The list of findings: its focus, keys and chips. A bare letter changes a row only while that row has the focus.

import { Failure } from "./bridge.js";
import { $ } from "./dom.js";

const set = (field, value) => ({ verb: "set", field, value });
const SEVERITIES = ["minimal", "mild", "moderate", "severe"];
const KEYS = {
  y: { verb: "take" }, enter: { verb: "take" },
  x: { verb: "drop" }, delete: { verb: "drop" }, backspace: { verb: "drop" },
  r: set("side", "right"), l: set("side", "left"), o: set("side", "bilateral"),
  ...Object.fromEntries(SEVERITIES.map((severity, index) => [index + 1, set("severity", severity)])),
  n: set("change", "new"), u: set("change", "unchanged"), b: set("change", "better"), w: set("change", "worse"), g: set("change", "resolved"),
  a: set("change", "advanced"), t: set("change", "retracted"),
  h: (row, back) => nextOf(row, "age", back),
  z: (row, back) => nextOf(row, "zones", back),
  k: (row, back) => nextOf(row, "detail", back),
  p: (row) => set("status", row.querySelector("[data-field=status]") ? "present" : "possible"),
};
const UNDECIDED = "[data-state=suggested], [data-state=open], [data-state=asked]";

function nextOf(row, field, back) {
  const menu = row.querySelector(`select[data-field=${field}]`);
  return menu && set(field, [...menu.options].at((menu.selectedIndex + (back ? -1 : 1)) % menu.length).value);
}

export class Rows {
  /** The key of the row that keys act on. It outlives redrawing, and keys that still wait when the focus leaves. */
  #current = null;
  #inside = false;

  /** `showHeat` is given the concept of a suggestion that has the focus, or else null. */
  constructor(editor, showHeat) {
    Object.assign(this, { editor, showHeat, list: $("#rows") });
    this.list.addEventListener("keydown", (event) => this.#key(event));
    this.list.addEventListener("click", ({ target }) => {
      const { verb, field, value } = target.closest("[data-verb]")?.dataset ?? {};
      if (verb) this.#run(target.closest(".row"), field ? { verb, field, value } : { verb });
    });
    this.list.addEventListener("change", ({ target }) => {
      this.#run(target.closest(".row"), set(target.dataset.field, target.value.trim().replace(",", ".")));
    });
    addEventListener("focusin", ({ target }) => this.#mark(target.closest?.("#rows .row")));
    addEventListener("pointerdown", ({ target }) => target.closest("#rows .row") || this.#mark(null));
    editor.addEventListener("rows", () => this.#refocus());
  }

  /** Go to the first row that waits for a decision, or else to the first. */
  enter() {
    $("#observations-button").click();
    requestAnimationFrame(() => this.#refocus());
    const first = () => {
      this.#current = (this.#all().find((row) => row.matches(UNDECIDED)) ?? this.#all()[0])?.dataset.row;
      this.#refocus();
    };
    this.#inside = true;
    first();
    this.editor.run(() => void first()); // Commands that still wait may decide that row.
  }

  /** Make this the row that Alt+M measures, without moving the focus. */
  choose(key) {
    this.#current = key ?? this.#current;
  }

  /** Put a length into the row that last had the focus, or that was last added. */
  measure(millimetres) {
    return this.editor.run(() => {
      if (!this.#row()) throw new Failure({ error: "Click the finding that you have measured, then press Alt+M." });
      return { ...set("detail", millimetres), row: this.#current };
    });
  }

  /** Only leaving the `study` forgets the row, since the reader leaves the list to measure its finding. */
  leave(study = false) {
    if (study) this.#current = null;
    this.#mark(null);
  }

  #all() {
    return [...this.list.querySelectorAll(".row")];
  }

  #row() {
    return this.#all().find((row) => row.dataset.row === this.#current);
  }

  #mark(row) {
    if (!this.#inside && !row) return;
    this.#inside = Boolean(row);
    this.#current = row?.dataset.row ?? this.#current;
    this.showHeat(row?.dataset.heat ?? null);
  }

  #refocus() {
    const row = this.#inside ? this.#row() : null;
    if (row && !row.contains(document.activeElement)) row.focus();
    this.#mark(row);
  }

  /** Never takes the focus from a box in which the reader has gone on typing. */
  #go(row) {
    if (row && this.#inside) row.focus();
    this.#current = row?.dataset.row ?? this.#current;
  }

  #run(row, command) {
    row.focus();
    // A refused change must not stay on its chip.
    this.editor.run({ ...command, row: row.dataset.row }).then((done) => done || this.editor.redrawRows());
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const key = event.key.toLowerCase();
    if (event.target.matches("input")) return void (key === "enter" && event.target.closest(".row").focus());
    const action = { arrowdown: () => this.#move(1), arrowup: () => this.#move(-1), m: () => this.#size() }[key] ?? KEYS[key];
    if (!action) return;
    event.preventDefault();
    event.stopPropagation();
    if (key === "m") return action();
    if (event.repeat && !key.startsWith("arrow")) return;
    let decides = false;
    const command = () => {
      const row = this.#row();
      const given = row && (typeof action === "function" ? action(row, event.shiftKey) : action);
      decides = given && (row.matches(UNDECIDED) || given.verb === "take") && (given.verb !== "set" || (given.field === "change" && "prior" in row.dataset));
      return given && { ...given, row: row.dataset.row };
    };
    this.editor.run(command, () => decides && this.#advance());
  }

  #move(by) {
    const rows = this.#all();
    this.#go(rows[rows.indexOf(this.#row()) + by]);
  }

  #size() {
    this.#row()?.querySelector("input.chip")?.select();
    this.#row()?.querySelector("input.chip")?.focus();
  }

  /** On to the next row that waits. One that was just taken keeps the focus if it still lacks its side. */
  #advance() {
    const rows = this.#all();
    const row = this.#row();
    const sideless = row?.dataset.state === "stated" && row.querySelector("[aria-label=Side]:is(span):not(:has([aria-pressed=true]))");
    const later = rows.slice(rows.indexOf(row));
    if (sideless && !("prior" in row.dataset)) return;
    this.#go(later.find((each) => each.matches(UNDECIDED)) ?? (row?.matches(":has(.unconfirmed)") ? null : later.find((each) => each.matches(":has(.unconfirmed)"))));
  }
}
