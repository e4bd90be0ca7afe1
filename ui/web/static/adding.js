// The box that turns a few letters into a finding. It shows the sentence first, and completes words as they are typed.

import { $, latestOnly } from "./dom.js";

const OFFERED = 4;

export class AddBox {
  /** Whether the reader has chosen the words as they were typed, over their expansion. */
  #literal = false;
  #sentences = [];
  #place = "";

  /** `added` is given the row of each finding that is added. */
  constructor(bridge, editor, macros, added) {
    Object.assign(this, { bridge, editor, macros, added, box: $("#add-finding"), list: $("#completions") });
    this.box.addEventListener("input", () => this.#typed());
    this.box.addEventListener("keydown", (event) => this.#key(event));
    this.box.addEventListener("focus", () => this.#typed());
    this.box.addEventListener("blur", () => this.#show());
    this.list.addEventListener("pointerdown", (event) => {
      event.preventDefault();
      const { word, literal } = event.target.dataset;
      if (word) this.#complete(word);
      else if (literal) this.#add(literal === "true");
    });
  }

  /** `place` is a side and zone in words, from a click on the film. It replaces that of an earlier click. */
  open(place = "") {
    if (!this.editor.writable) return;
    if (!this.box.checkVisibility()) $("#observations-button").click();
    if (place) {
      const rest = this.box.value.startsWith(this.#place) ? this.box.value.slice(this.#place.length) : this.box.value;
      this.#place = `${place} `;
      this.box.value = this.#place + rest;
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
    this.#literal = false;
    this.#show();
    this.#preview();
  }

  #preview = latestOnly(async () => {
    const letters = this.box.value;
    const wanted = letters.trim() && letters !== this.#place;
    const reply = wanted && (await this.bridge.call("preview", { letters }).catch(() => null));
    this.#sentences = reply?.sentences ?? [];
    this.#show();
  });

  /** The words that the letters before the caret may begin. */
  #words() {
    const start = this.box.value.slice(0, this.box.selectionStart).match(/[a-z]*$/i)[0].toLowerCase();
    return start ? this.macros.words.filter((word) => word.startsWith(start) && word !== start).slice(0, OFFERED) : [];
  }

  #complete(word) {
    const { value, selectionStart } = this.box;
    this.box.setRangeText(`${word} `, value.slice(0, selectionStart).search(/[a-z]*$/i), selectionStart, "end");
    this.#typed();
  }

  #show() {
    const element = (tag, textContent, data) => {
      const made = Object.assign(document.createElement(tag), { textContent });
      Object.assign(made.dataset, data);
      return made;
    };
    const items = this.#sentences.map((sentence, index) =>
      Object.assign(element("li", sentence, { literal: index > 0 }), { role: "option", ariaSelected: index > 0 === this.#literal }));
    const words = element("li", "", { words: "" });
    words.append(...this.#words().map((word) => element("span", word, { word })));
    this.list.replaceChildren(...items, ...(words.firstChild ? [words] : []));
    this.list.hidden = !this.list.firstChild || !this.box.value.trim() || document.activeElement !== this.box;
    this.box.ariaExpanded = !this.list.hidden;
  }

  #key(event) {
    if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === "Escape") return this.clear();
    const [word] = event.key === "Tab" && !event.shiftKey ? this.#words() : [];
    if (!this.box.value.trim() || !(word || ["ArrowDown", "ArrowUp", "Enter"].includes(event.key))) return;
    event.preventDefault();
    event.stopPropagation();
    if (word) return this.#complete(word);
    if (event.key === "Enter") return this.box.value !== this.#place && this.#add(this.#literal);
    this.#literal = event.key === "ArrowDown";
    this.#show();
  }

  /** The letters themselves are sent, so Enter never takes the sentence of earlier ones. */
  async #add(literal) {
    const { value } = this.box;
    const { report } = this.editor;
    this.clear();
    const done = await this.editor.run({ verb: "add", value, literal }, ({ added }) => this.added(added));
    if (!done && report === this.editor.report) this.box.value = [value, this.box.value].filter(Boolean).join(". ");
  }
}
