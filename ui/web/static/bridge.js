// The browser's half of ui/web/bridge.py: calls that are answered once, and the draft's stream.

const PATIENCE_MS = 60_000;
const NO_ANSWER = "The server did not answer. Check that it is running and that you are still signed in.";

/** A call that was refused or not answered. `reply` holds whatever else the server said. */
export class Failure extends Error {
  constructor(reply) {
    super(reply?.error ?? NO_ANSWER);
    this.reply = reply ?? {};
  }
}

/** What to tell the reader. A fault of the page's own goes to the console, not to them. */
export function explained(failure) {
  if (failure instanceof Failure) return failure.message;
  console.error(failure);
  return "That did not work. Your text is kept; refresh the page and try again.";
}

export class Bridge {
  #gradio;
  #tickets = 0;
  #wanted = null;
  #running = null;

  /** `gradio` is what gr.HTML hands to its script: `server`, `trigger`, `watch` and `props`. */
  constructor(gradio) {
    this.#gradio = gradio;
    gradio.watch("value", () => this.#receive(gradio.props.value));
  }

  async call(name, args) {
    const timeout = new Promise((resolve) => setTimeout(resolve, PATIENCE_MS));
    const reply = await Promise.race([this.#gradio.server.call({ name, args }), timeout]);
    if (!reply || reply.error) throw new Failure(reply);
    return reply;
  }

  /** Fire one of the events that the Python pages listen to. */
  emit(event, data) {
    this.#gradio.trigger(event, data);
  }

  /**
   * Stream a study's draft to `listener`. This supersedes any earlier stream, whose late messages
   * are dropped. Streams run one at a time, because they all arrive through one component.
   */
  stream(study, listener) {
    this.#wanted = { ticket: ++this.#tickets, study, listener };
    this.#startWanted();
  }

  dropStream() {
    this.#wanted = null;
  }

  /** Gradio calls this, with the last message, when a stream is over, however it ended. */
  streamEnded(last) {
    this.#receive(last);
    const ended = this.#running;
    this.#running = null;
    if (ended && ended === this.#wanted) this.#receive({ ticket: ended.ticket, error: NO_ANSWER });
    this.#startWanted();
  }

  #startWanted() {
    if (this.#running || !this.#wanted) return;
    this.#running = this.#wanted;
    this.emit("draft_wanted", { study: this.#running.study, ticket: this.#running.ticket });
  }

  #receive(message) {
    const wanted = this.#wanted;
    if (!wanted || message?.ticket !== wanted.ticket) return;
    if (!message.pending || message.later) this.#wanted = null;
    wanted.listener(message);
  }
}
