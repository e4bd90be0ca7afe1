// Signing and addenda: the checks, the question about a critical finding, and the signature.

import { $, alertWith, ask, fill, setText } from "./dom.js";

export async function sign(room) {
  const { editor } = room;
  const { report, composer } = editor;
  if (!editor.writable) return;
  await editor.run({ verb: "tidy" });
  if (!(await editor.save()) || report !== editor.report) return;
  let text = report.text;
  const unseen = document.querySelectorAll(".pane:not(.prior)[data-state=failed]").length;
  const answer = await confirm(room, "check_report", { ...text, marks: composer.marks, follows: report.follows, unseen });
  if (!answer) return;
  editor.lock(true);
  const lateImage = await room.showLateImages();
  if (report !== editor.report) return;
  if (lateImage) return editor.lock(false);
  if (answer.completed) {
    await composer.run({ verb: "rest normal" });
    text = answer.completed; // What the dialog showed is what is signed.
  }
  await room.clock.report();
  const state = await report.sign(text, answer.communication, answer.heading);
  if (report === editor.report) editor.lock(false);
  if (!state) return alertWith("error", `The report was not signed. ${report.failure?.message ?? ""}`);
  if (report !== room.editor.report) return;
  room.bridge.dropStream();
  room.show(state);
  if (answer.next) await room.openNext();
}

export async function addAddendum(room) {
  const { addendum, report } = room.editor;
  const text = addendum.value;
  if (!text.trim()) return addendum.focus();
  await room.editor.fields.save();
  const answer = await confirm(room, "check_addendum", { text });
  const state = answer && (await room.call("add_addendum", { text, communication: answer.communication }));
  if (!state || report !== room.editor.report) return;
  if (addendum.value === text) setText(addendum, "");
  room.show(state);
}

export async function recordCall(room) {
  const answer = await confirm(room, "ask_communication", {});
  const state = answer?.communication && (await room.call("record_communication", { communication: answer.communication }));
  if (state) room.show(state);
}

/** Show the server's dialog. Resolves to the reader's answer, or to null if they went back. */
async function confirm(room, name, args) {
  const dialog = $("#sign-dialog");
  alertWith("error", null);
  const reply = await room.call(name, args);
  if (!reply || dialog.open) return null;
  fill({ signing: "" });
  fill(reply.panels);
  fill(); // The dialog may hold a panel of its own.
  const form = dialog.querySelector("form");
  const { visit } = room;
  if (form.elements.at) {
    visit.call ??= {};
    prepareCall(form, visit.call);
  }
  const choice = await ask(dialog);
  if (!choice) return null;
  room.addEventListener("shown", () => delete visit.call, { once: true });
  return { next: choice === "next" || choice === "rest", completed: choice === "rest" && reply.completed, communication: communicationIn(form), heading: reply.heading };
}

/** `typed` keeps the entries while the reader goes back to the report. Any entry needs someone who was told. */
function prepareCall(form, typed) {
  const { told } = form.elements;
  const needed = told.required;
  const demand = () => (told.required = needed || Boolean(typed.method || typed.at));
  for (const [name, value] of Object.entries(typed)) form.elements[name].value = value;
  demand();
  form.addEventListener("input", ({ target }) => {
    typed[target.name] = target.value;
    demand();
  });
}

function communicationIn(form) {
  const { told, at, method, finding } = Object.fromEntries(new FormData(form));
  return told?.trim() ? { told, at, method, finding } : null;
}
