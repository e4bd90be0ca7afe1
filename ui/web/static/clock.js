// Active reading time: the seconds in which an open, unsigned study is on screen and being worked on.

import { isShown } from "./dom.js";

const IDLE_MS = 60_000;
const REPORT_EVERY_S = 15;

export class Clock {
  #seconds = 0;
  #counted = performance.now();
  #lastActive = performance.now();

  constructor(room) {
    this.room = room;
    for (const type of ["pointermove", "pointerdown", "keydown", "wheel", "input"]) {
      addEventListener(type, () => (this.#lastActive = performance.now()), { passive: true, capture: true });
    }
    room.addEventListener("leaving", () => this.report());
    setInterval(() => this.#count() >= REPORT_EVERY_S && this.report(), 1000);
  }

  /** Add the time so far to the open study. Time that cannot be stored is not worth an alert. */
  async report() {
    const seconds = this.#count();
    const study = this.room.visit?.study;
    this.#seconds = 0;
    if (seconds > 0) await this.room.bridge.call("add_time", { study, seconds }).catch(() => {});
  }

  #count() {
    const now = performance.now();
    const reading = this.room.visit?.state?.signed === false && (isShown("read") || isShown("inspect"));
    if (reading && !document.hidden && now - this.#lastActive < IDLE_MS) {
      this.#seconds += Math.min(now - this.#counted, 2000) / 1000;
    }
    this.#counted = now;
    return this.#seconds;
  }
}
