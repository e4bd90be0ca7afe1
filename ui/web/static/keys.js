// The keyboard. A bare key acts only on the images, and never while the reader types or dictates.

import { $, isShown } from "./dom.js";
import { VIEWER_KEYS } from "./viewer/viewer.js";

const TYPING = "textarea, select, [contenteditable], input:not([type=checkbox])";

/** `run` performs one of the commands of app.js. */
export function listenToKeys(viewer, run) {
  addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    const command = commandFor(event);
    if ($("dialog[open]")) return command === "sign" && confirmSigning(event);
    const viewerCommand = !command && viewerCommandFor(event);
    if (!command && !viewerCommand) return;
    event.preventDefault();
    if (viewerCommand) viewer.run(viewerCommand);
    else if (!event.repeat) run(command);
  });
}

/** A second Ctrl+Enter, not a held one, takes the dialog's main button. */
function confirmSigning(event) {
  event.preventDefault();
  if (!event.repeat) $("#sign-dialog[open] .primary")?.click();
}

function commandFor(event) {
  const control = (event.ctrlKey || event.metaKey) && !event.altKey;
  const alt = event.altKey && !event.ctrlKey && !event.metaKey;
  if (alt && event.code === "KeyN") return "next-study";
  if (event.key === "?" && !event.target.matches(TYPING)) return "help";
  if (!isShown("read")) return null;
  if (control && event.key.toLowerCase() === "s") return "save";
  if (control && event.key === "Enter") return "sign";
  if (alt && event.code === "KeyR") return "edit";
  if (event.key === "F2") return "confirm-next";
  if (event.key === "Escape" && event.target.matches("textarea")) return "leave-editor";
  return null;
}

function viewerCommandFor(event) {
  if (!isShown("read") || event.ctrlKey || event.metaKey || event.altKey || event.target.matches(TYPING)) return null;
  // Space and the arrows keep their usual work for someone who has tabbed to a control.
  const moves = event.key === " " || event.key.startsWith("Arrow");
  if (moves && event.target.matches("button, a, input, summary")) return null;
  return VIEWER_KEYS[event.key.toLowerCase()];
}
