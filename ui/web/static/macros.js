// Typed macros: ".name" and then a space, Tab or Enter becomes the macro's text.

import { $, ask, typeText } from "./dom.js";

const SHORTHAND = /(?<=^|\s)\.(?=\S)/g;
const fold = (name) => name.trim().replace(/^\./, "").split(/\s+/).join(" ").toLowerCase();

export class Macros {
  #texts = new Map();
  #editing = null;
  /** The words that the add box completes, the likeliest first. */
  words = [];

  constructor(bridge, boxes) {
    this.bridge = bridge;
    for (const box of boxes) box.addEventListener("keydown", (event) => this.#expand(box, event));
    addEventListener("click", ({ target }) => {
      if (target.matches(".macro [data-event=edit]")) this.#editing = fold(target.dataset.name);
    });
    this.load();
  }

  async load() {
    const { macros, words } = await this.bridge.call("macros", {});
    this.words = words;
    this.#texts = new Map(Object.entries(macros).map(([name, text]) => [fold(name), text]));
  }

  /** Resolves to whether a macro may be saved under `name`. One that was opened to edit needs no asking. */
  async mayWrite(name) {
    const editing = this.#editing === fold(name ?? "");
    this.#editing = null;
    await this.load();
    return editing || !this.#texts.has(fold(name ?? "")) || (await ask($("#replace-dialog"))) === "replace";
  }

  #expand(box, event) {
    if (![" ", "Tab", "Enter"].includes(event.key) || event.ctrlKey || event.metaKey || event.altKey || box.readOnly) return;
    const before = box.value.slice(0, box.selectionStart);
    const dot = [...before.matchAll(SHORTHAND)].at(-1)?.index;
    const name = dot === undefined || /\s$/.test(before) ? "" : fold(before.slice(dot));
    // A space may be the next letter of a longer name.
    const goesOn = event.key === " " && [...this.#texts.keys()].some((other) => other.startsWith(`${name} `));
    if (!this.#texts.has(name) || goesOn) return;
    if (event.key === "Tab") event.preventDefault();
    box.setSelectionRange(dot, box.selectionStart);
    typeText(box, this.#texts.get(name));
  }
}
