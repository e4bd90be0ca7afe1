// Marking a correction as clinically significant: Alt+C for the latest, or its digit in a reader study's sign dialog.

import { $, alertWith, fill } from "./dom.js";

/** Returns the command. With no `number`, it marks the latest correction, or takes that mark back. */
export function listenToSignificance(room) {
  room.addEventListener("leaving", () => alertWith("marked", null));
  addEventListener("input", () => alertWith("marked", null));
  addEventListener("keydown", ({ key, target, repeat }) => {
    if (/^[1-9]$/.test(key) && !repeat && !target.matches("input")) $(`#sign-dialog[open] [data-key="${key}"]`)?.click();
  });
  return async ({ number }) => {
    const { visit } = room;
    await room.editor.composer?.idle;
    if (!number) await room.editor.save();
    const reply = visit === room.visit && (await room.call("mark_significant", { edit: Number(number) || null }));
    if (!reply) return;
    fill(reply.panels);
    if (!number) alertWith("marked", reply.message);
  };
}
