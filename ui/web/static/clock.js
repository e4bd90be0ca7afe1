// Active reading time: the seconds in which an open, unsigned study is on screen and being worked on,
// and the keys and clicks in that time.

import { isShown } from "./dom.js";

const IDLE_MS = 60_000;
const REPORT_EVERY_S = 15;
const MODIFIERS = ["Shift", "Control", "Alt", "Meta"];

export class Clock {
  #seconds = 0;
  #actions = 0;
  #counted = performance.now();
  #lastActive = performance.now();

  constructor(room) {
    this.room = room;
    for (const type of ["pointermove", "pointerdown", "keydown", "wheel", "input"]) {
      addEventListener(type, () => (this.#lastActive = performance.now()), { passive: true, capture: true });
    }
    for (const type of ["keydown", "pointerdown"]) {
      const acts = (event) => this.#reading && !event.repeat && !MODIFIERS.includes(event.key);
      addEventListener(type, (event) => (this.#actions += acts(event)), { passive: true, capture: true });
    }
    room.addEventListener("leaving", () => this.report());
    setInterval(() => this.#count() >= REPORT_EVERY_S && this.report(), 1000);
  }

  /** Add the time so far to the open study. Time that cannot be stored is not worth an alert. */
  async report() {
    const seconds = this.#count();
    const study = this.room.visit?.study;
    const actions = this.#actions;
    this.#seconds = this.#actions = 0;
    if (seconds > 0) await this.room.bridge.call("add_time", { study, seconds, actions }).catch(() => {});
  }

  get #reading() {
    return this.room.visit?.state?.signed === false && (isShown("read") || isShown("inspect"));
  }

  #count() {
    const now = performance.now();
    if (this.#reading && !document.hidden && now - this.#lastActive < IDLE_MS) {
      this.#seconds += Math.min(now - this.#counted, 2000) / 1000;
    }
    this.#counted = now;
    return this.#seconds;
  }
}
