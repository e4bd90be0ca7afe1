// Undo and redo, for typing and commands alike. The browser's own undo forgets whatever a script writes.

const PAUSE_MS = 900;

export class History {
  #past = [];
  #future = [];
  #typing = null;

  /** Remember `state` as what to go back to. Keys that follow each other in one `box` are one step. */
  note(state, box = null) {
    const now = performance.now();
    const goesOn = box && this.#typing?.box === box && now - this.#typing.at < PAUSE_MS;
    this.#typing = box && { box, at: now };
    this.#future = [];
    if (!goesOn) this.#past.push(state);
  }

  /** The state before `current`, or with `forward` the one after. Undefined if there is none. */
  step(current, forward) {
    const [from, to] = forward ? [this.#future, this.#past] : [this.#past, this.#future];
    this.#typing = null;
    if (from.length) to.push(current);
    return from.pop();
  }
}
