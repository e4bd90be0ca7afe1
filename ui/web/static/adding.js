// The box that turns a few letters into a finding, and its list of completions.

import { $, latestOnly } from "./dom.js";

export class AddBox {
  #choice = 0;
  #place = "";

  constructor(bridge, editor) {
    Object.assign(this, { bridge, editor, box: $("#add-finding"), list: $("#completions") });
    this.box.addEventListener("input", () => this.#typed());
    this.box.addEventListener("keydown", (event) => this.#key(event));
    this.box.addEventListener("focus", () => this.#complete());
    this.box.addEventListener("blur", () => this.#list([]));
    this.list.addEventListener("pointerdown", (event) => {
      event.preventDefault();
      if (event.target.matches("li")) this.#add([...this.list.children].indexOf(event.target));
    });
  }

  /** `place` is a side and zone in words, from a click on the film. It replaces that of an earlier click. */
  open(place = "") {
    if (!this.editor.writable) return;
    if (!this.box.checkVisibility()) $("#observations-button").click();
    if (place) {
      const rest = this.box.value.startsWith(this.#place) ? this.box.value.slice(this.#place.length) : this.box.value;
      this.box.value = (this.#place = `${place} `) + rest;
      this.#typed();
    }
    this.box.focus();
    if (document.activeElement !== this.box) requestAnimationFrame(() => this.box.focus());
  }

  clear() {
    this.box.value = this.#place = "";
    this.#typed();
  }

  /** Take back a place that nothing was added to. */
  forgetPlace() {
    if (this.box.value !== this.#place) return;
    this.clear();
    this.box.blur();
  }

  #typed() {
    this.#choice = 0;
    this.#complete();
  }

  #complete = latestOnly(async () => {
    const letters = this.box.value;
    const wanted = letters.trim() && letters !== this.#place;
    const reply = wanted && (await this.bridge.call("complete", { letters }).catch(() => null));
    if (letters === this.box.value) this.#list(reply && document.activeElement === this.box ? reply.sentences : []);
  });

  #list(sentences) {
    const items = sentences.map((sentence) => Object.assign(document.createElement("li"), { textContent: sentence, role: "option" }));
    this.list.replaceChildren(...items);
    this.list.hidden = !items.length;
    this.box.ariaExpanded = Boolean(items.length);
    this.#highlight();
  }

  #highlight() {
    [...this.list.children].forEach((item, index) => (item.ariaSelected = index === this.#choice));
  }

  #key(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape") return this.clear();
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!this.box.value.trim() || !(by || event.key === "Enter")) return;
    event.preventDefault();
    event.stopPropagation();
    if (!by) return this.box.value !== this.#place && this.#add(this.#choice);
    this.#choice = Math.max(0, Math.min(this.#choice + by, this.list.hidden ? Infinity : this.list.children.length - 1));
    this.#highlight();
  }

  /** The letters themselves are sent, so Enter never takes a completion of earlier ones. */
  async #add(choice) {
    const { value } = this.box;
    const { report } = this.editor;
    this.clear();
    const done = await this.editor.run({ verb: "add", value, choice });
    if (!done && report === this.editor.report && !this.box.value) this.box.value = value;
  }
}
