// One study's text and its autosave. A Report is tied to its study for life, so a late save or a
// late answer can only ever concern that study.

import { tabStore } from "./stores.js";

const AUTOSAVE_MS = 500;
const RETRY_MS = 4000;

const textOf = ({ findings, impression }) => ({ findings, impression });
const same = (one, other) => one?.findings === other?.findings && one?.impression === other?.impression;
const sameWords = (one, other) => one.trim().split(/\s+/).join(" ") === other.trim().split(/\s+/).join(" ");

export class Report {
  /** The Failure of the last write, until one succeeds. */
  failure = null;
  /** A newer draft exists, and was not put over the reader's text. */
  offered;
  /** The Impression follows the Findings, since the reader has not written it. */
  follows;
  /** It is signed. */
  frozen = false;
  #saved;
  #token;
  #unanswered = [];
  #queue = Promise.resolve();
  #timer;
  #closed = false;

  /** `state` is the study as the server opened it. `changed` is called whenever there is news. */
  constructor(bridge, state, changed) {
    this.bridge = bridge;
    this.study = state.study;
    this.key = `report:${state.key}`;
    this.changed = changed;
    this.#acknowledge(state.editor);
    this.text = this.#saved;
    this.follows = !state.editor.impression_typed || !this.text.impression.trim();
    this.#recover();
  }

  get dirty() {
    return !same(this.text, this.#saved);
  }

  /** A conflict, or a signature by someone else, needs the reader's decision. */
  get blocked() {
    return Boolean(this.failure?.reply.theirs || this.failure?.reply.signed);
  }

  edit(text) {
    if (same(text, this.text)) return;
    this.text = text;
    this.#saveIn(AUTOSAVE_MS);
    this.#publish();
  }

  /** Resolve to whether everything typed so far is stored. */
  save() {
    return this.#inTurn(() => this.#flush());
  }

  /** Sign exactly `text`. Resolves to the signed study, or to null with `failure` set. */
  sign(text, communication, heading) {
    return this.#inTurn(async () => {
      const state = (await this.#flush()) && (await this.#write("sign", text, { communication, heading }));
      this.frozen = Boolean(state);
      if (state) this.#replace(state.editor);
      return state || null;
    });
  }

  /** After a redraft: the text follows it only where nobody has typed, here or elsewhere. */
  followDraft() {
    return this.#inTurn(async () => {
      if (!(await this.#flush())) return;
      const { editor } = await this.bridge.call("editor", { study: this.study });
      const before = this.#saved;
      const typedElsewhere = editor.impression_typed && !sameWords(editor.impression, before.impression);
      if (sameWords(this.text.findings, this.baseline) && !editor.typed && !typedElsewhere) {
        this.#acknowledge(editor);
        this.#adopt(editor, { ...before, findings: this.text.findings });
      } else {
        this.offered = editor.draft_offered || (editor.baseline !== this.baseline && !editor.typed);
      }
      this.#publish();
    });
  }

  /** Put the current draft in place of the Findings and of an Impression that is not the reader's. */
  takeDraft() {
    return this.#inTurn(async () => {
      if (!(await this.#flush())) return;
      const before = this.text;
      const { editor, panels } = await this.bridge.call("take_draft", { study: this.study, token: this.#token });
      this.#acknowledge(editor);
      this.#adopt(editor, before);
      this.#publish(panels);
    });
  }

  declineDraft() {
    this.offered = false;
    this.#publish();
  }

  keepMine() {
    this.#token = this.failure.reply.theirs.token;
    this.failure = null;
    return this.save();
  }

  /** Give up the text in the editor, once the server has its latest form among the kept texts. */
  giveWay() {
    return this.#inTurn(async () => {
      if (!same(this.text, this.#unanswered.at(-1))) await this.#write("save", this.text);
      if (this.blocked) tabStore.removeItem(this.key);
      return this.blocked;
    });
  }

  close() {
    this.#closed = true;
    clearTimeout(this.#timer);
  }

  #inTurn(work) {
    const result = this.#queue.then(work);
    this.#queue = result.catch(() => {});
    return result;
  }

  #saveIn(delay) {
    clearTimeout(this.#timer);
    if (!this.#closed) this.#timer = setTimeout(() => this.save(), delay);
  }

  async #flush() {
    while (this.dirty) {
      if (this.blocked || !(await this.#write("save", this.text, { follows: this.follows }))) return false;
    }
    return true;
  }

  async #write(name, text, more = {}) {
    const earlier = this.#unanswered;
    this.#unanswered = [...earlier.filter((sent) => !same(sent, text)), text];
    this.#publish();
    try {
      const reply = await this.bridge.call(name, { study: this.study, token: this.#token, ...text, ...more });
      const { offered, baseline } = this;
      this.#acknowledge(reply.editor);
      this.offered = offered;
      this.#saved = text;
      if (!reply.editor.typed && this.baseline !== baseline) this.#adopt(reply.editor, text);
      this.#publish(reply.panels);
      return reply;
    } catch (failure) {
      const theirs = failure.reply.theirs;
      if (theirs && earlier.some((sent) => same(sent, theirs))) {
        // The "other" text is this page's own: an earlier save arrived, but its answer did not.
        this.#acknowledge(theirs);
        return this.#write(name, text, more);
      }
      this.failure = failure;
      this.#saved = name === "sign" && failure.reply.error && !this.blocked ? this.#saved : null;
      if (!this.blocked) this.#saveIn(RETRY_MS);
      this.#publish();
      return null;
    }
  }

  #acknowledge(editor) {
    this.#saved = textOf(editor);
    this.#token = editor.token;
    this.#unanswered = [];
    this.baseline = editor.baseline;
    this.offered = editor.draft_offered;
    this.savedAt = editor.saved_at;
    this.failure = null;
  }

  #replace(editor) {
    this.#acknowledge(editor);
    this.text = this.#saved;
    this.#publish();
  }

  /** The server has put a draft where the text was `before`. Typing since then wins over it. */
  #adopt(draft, before) {
    this.#saved = textOf(draft);
    this.offered = this.text.findings !== before.findings;
    if (this.offered) return;
    const typed = !this.follows && this.text.impression !== before.impression;
    this.text = { findings: draft.findings, impression: typed ? this.text.impression : draft.impression };
  }

  /** Until the server has the text, this tab keeps it, so that it survives a refresh. */
  #publish(panels) {
    if (this.#closed) return;
    const unsaved = { text: this.text, follows: this.follows, token: this.#token, unanswered: this.#unanswered };
    if (this.dirty) tabStore.setItem(this.key, JSON.stringify(unsaved));
    else tabStore.removeItem(this.key);
    this.changed(this, panels);
  }

  #recover() {
    const unsaved = JSON.parse(tabStore.getItem(this.key));
    if (!unsaved || same(unsaved.text, this.#saved)) return tabStore.removeItem(this.key);
    if (!unsaved.unanswered.some((sent) => same(sent, this.#saved))) this.#token = unsaved.token;
    this.text = unsaved.text;
    this.follows = unsaved.follows;
    this.#saveIn(0);
  }
}
