// One study's commands, rows and following Impression. Like its Report, it is tied to that study for life.

import { explained } from "./bridge.js";
import { alertWith, fill, latestOnly } from "./dom.js";
import { History } from "./history.js";

const RETRY_MS = 2000;

export class Composer {
  #history = new History();
  #queue = Promise.resolve();
  #closed = false;

  /** `shown` is called whenever the rows have been drawn again, and `select` with a span that a command could not change. */
  constructor(bridge, report, marks, { shown, select }) {
    Object.assign(this, { bridge, report, marks, shown, select });
  }

  close() {
    this.#closed = true;
  }

  /** Resolves when every command so far has been carried out. */
  get idle() {
    return this.#queue;
  }

  /** Before a change that is not a command: typing in `box`, or taking the draft. */
  note(box) {
    this.#history.note(this.#state(), box);
  }

  /**
   * Carry out a command. One given as a function is worked out only when its turn comes, so that
   * fast keys act on the row that the keys before them led to. Resolves to whether it was done.
   */
  run(command, then) {
    return this.#inTurn(async () => {
      command = typeof command === "function" ? command() : command;
      if (!command) return false;
      const start = performance.now();
      let findings, reply;
      do {
        findings = this.report.text.findings;
        reply = await this.#ask("compose", { command });
      } while (findings !== this.report.text.findings); // Whatever was typed meanwhile is kept.
      if (reply.findings !== findings || reply.marks.join() !== this.marks.join()) this.note();
      this.marks = reply.marks;
      this.#show(reply);
      performance.measure("command", { start }); // For benchmarks/browser.py.
      then?.(reply);
      return true;
    }, command.verb !== "tidy"); // A tidy comes with a press of the mouse, and must not move what is being clicked.
  }

  undo(forward = false) {
    const before = this.report.text.findings;
    const state = this.#history.step(this.#state(), forward);
    if (!state) return;
    this.marks = state.marks;
    this.report.follows = state.follows;
    this.report.edit(state.text);
    this.#inTurn(() => this.#ask("undone", { before }));
    this.refresh();
  }

  /** Read the text back into rows, and into the Impression while that follows. */
  refresh = latestOnly(() =>
    this.#inTurn(async () => {
      const { findings } = this.report.text;
      const reply = await this.#ask("compose").catch(() => null); // The save's own alert says what is wrong.
      if (reply && findings === this.report.text.findings) this.#show(reply);
      if (!reply) setTimeout(() => this.refresh(), RETRY_MS);
    }, false),
  );

  #state() {
    return { text: this.report.text, follows: this.report.follows, marks: this.marks };
  }

  #ask(name, more = {}) {
    return this.bridge.call(name, { study: this.report.study, findings: this.report.text.findings, marks: this.marks, ...more });
  }

  #show({ findings, impression, panels }) {
    if (this.#closed) return;
    const { text, follows, frozen } = this.report;
    if (!frozen) this.report.edit({ findings, impression: follows ? impression : text.impression });
    fill(panels);
    this.shown();
  }

  #inTurn(work, answers = true) {
    this.#queue = this.#queue.then(async () => {
      if (this.#closed) return false;
      if (answers) alertWith("refused", null);
      try {
        return await work();
      } catch (failure) {
        if (!this.#closed) alertWith("refused", explained(failure));
        if (!this.#closed && failure.reply?.select) this.select(...failure.reply.select);
        return false;
      }
    });
    return this.#queue;
  }
}
