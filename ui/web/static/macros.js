// Typed macros: ".name" and then a space, Tab or Enter becomes the macro's text.

import { typeText } from "./dom.js";

const SHORTHAND = /(?<=^|\s)\.(\S+)$/;

export class Macros {
  #texts = new Map();

  constructor(bridge, boxes) {
    this.bridge = bridge;
    boxes.forEach((box) => box.addEventListener("keydown", (event) => this.#expand(box, event)));
    this.load();
  }

  async load() {
    const { macros } = await this.bridge.call("macros", {});
    this.#texts = new Map(Object.entries(macros).map(([name, text]) => [name.toLowerCase(), text]));
  }

  #expand(box, event) {
    if (![" ", "Tab", "Enter"].includes(event.key) || event.ctrlKey || event.metaKey || box.readOnly) return;
    const typed = box.value.slice(0, box.selectionStart).match(SHORTHAND);
    const text = this.#texts.get(typed?.[1].toLowerCase());
    if (text === undefined) return;
    if (event.key === "Tab") event.preventDefault();
    box.setSelectionRange(typed.index, box.selectionStart);
    typeText(box, text);
  }
}
