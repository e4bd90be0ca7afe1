// The report's lesser texts, each stored by itself: the indication, technique, comparison and an unsigned addendum.

import { $, alertWith, setText } from "./dom.js";
import { tabStore } from "./stores.js";

const AUTOSAVE_MS = 400;
const RETRY_MS = 4000;

export class Fields {
  #boxes;
  #study = null;
  #key = null;
  /** What the server does not have yet, by the name of its box. This tab keeps a copy until it does. */
  #unsaved = {};
  /** What each box held when it was last in step with the server. A save names it, so that no colleague's text is lost. */
  #seen = {};
  /** A colleague's text for one of the boxes, until the reader chooses. */
  #conflict = null;
  #touched = new Set();
  #queue = Promise.resolve();
  #failed = false;
  #timer;

  constructor(bridge) {
    this.bridge = bridge;
    const heading = [...document.querySelectorAll("#heading input")].map((box) => [box.name, box]);
    this.#boxes = { ...Object.fromEntries(heading), addendum: $("#addendum textarea") };
    for (const [name, box] of Object.entries(this.#boxes)) {
      box.addEventListener("input", (event) => event.detail !== "script" && this.#typed(name, box.value));
    }
  }

  get dirty() {
    return Object.keys(this.#unsaved).length > 0;
  }

  open(state) {
    this.#study = state.study;
    this.#key = `fields:${state.key}`;
    this.#seen = { ...state.heading };
    for (const [name, text] of Object.entries(JSON.parse(tabStore.getItem(this.#key)) ?? {})) {
      if (state.signed !== (name === "addendum")) continue;
      setText(this.#boxes[name], text);
      this.#typed(name, text);
    }
  }

  update(state) {
    for (const [name, text] of Object.entries({ ...state.heading, addendum: state.addendum })) {
      if (!this.#touched.has(name)) {
        this.#seen[name] = text;
        setText(this.#boxes[name], text);
      }
      this.#boxes[name].title = name === "addendum" ? "" : text;
    }
  }

  lock(locked, signed) {
    for (const [name, box] of Object.entries(this.#boxes)) box.readOnly = locked || (signed && name !== "addendum");
  }

  close() {
    clearTimeout(this.#timer);
    this.#study = this.#conflict = null;
    this.#unsaved = {};
    this.#touched.clear();
    for (const box of Object.values(this.#boxes)) setText(box, "");
  }

  /** Resolves to whether all is stored. */
  save() {
    const [study, key, unsaved, seen] = [this.#study, this.#key, this.#unsaved, this.#seen];
    this.#queue = this.#queue.then(async () => {
      try {
        for (const [name, text] of Object.entries(unsaved)) {
          if (name === "addendum") await this.bridge.call("keep_addendum", { study, text });
          else {
            const { theirs } = await this.bridge.call("set_heading", { study, part: name, text, seen: seen[name] });
            if (theirs !== null) return study === this.#study && this.#contest(name, theirs);
            seen[name] = text;
          }
          if (unsaved[name] === text) delete unsaved[name];
          tabStore.setItem(key, JSON.stringify(unsaved));
        }
        if (this.#failed && study === this.#study) alertWith("error", null);
        this.#failed = false;
        return true;
      } catch (failure) {
        this.#failed = true;
        if (study === this.#study) alertWith("error", failure.message);
        if (study === this.#study && !failure.reply.signed) this.#saveIn(RETRY_MS);
        return false;
      }
    });
    return this.#queue;
  }

  /** Keep the reader's own text over the colleague's, or take theirs. */
  settle(mine) {
    const { name, theirs } = this.#conflict;
    this.#seen[name] = theirs;
    alertWith("heading", null);
    if (!mine) setText(this.#boxes[name], theirs);
    this.#typed(name, this.#boxes[name].value);
  }

  #contest(name, theirs) {
    this.#conflict = { name, theirs };
    alertWith("heading", `Another reader has changed the ${name} to: ${theirs || "(empty)"}`);
    return false;
  }

  #typed(name, text) {
    if (this.#study === null) return;
    this.#touched.add(name);
    this.#unsaved[name] = text;
    tabStore.setItem(this.#key, JSON.stringify(this.#unsaved));
    this.#saveIn(AUTOSAVE_MS);
  }

  #saveIn(delay) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.save(), delay);
  }
}
