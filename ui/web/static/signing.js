// Signing and addenda: the checks, the question about a critical finding, and the signature.

import { $, alertWith, ask, fill, setText } from "./dom.js";

export async function sign(room) {
  const report = room.editor.report;
  if (!report || room.visit.state.signed || !(await report.save()) || report !== room.editor.report) return;
  const text = report.text;
  const answer = await confirm(room, "check_report", text);
  if (!answer) return;
  await room.clock.report();
  const state = await report.sign(text, answer.communication);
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
  const form = dialog.querySelector("form");
  if (form.elements.at) form.elements.at.value = form.elements.at.max = localMinute(new Date());
  const choice = await ask(dialog);
  return choice ? { next: choice === "next", communication: communicationIn(form) } : null;
}

function communicationIn(form) {
  const { told, at, method, finding } = Object.fromEntries(new FormData(form));
  return told?.trim() ? { told, at: new Date(at).toISOString(), method, finding } : null;
}

/** The form of a datetime-local input. */
const localMinute = (date) => new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
