// The keyboard. A bare letter acts only on the images, and never while the reader types or dictates.
// The list of findings has letters of its own (rows.js).

import { $, alertWith, isShown } from "./dom.js";
import { VIEWER_KEYS } from "./viewer/viewer.js";

const PAUSE_MS = 700;
const TYPING = "textarea, select, [contenteditable], input:not([type=checkbox])";
const OWN_UNDO = "#addendum textarea, #heading input, #macro-form *, .edit input, input.chip, #add-finding:not(:placeholder-shown)";
const WITH_ALT = { KeyC: "significant", KeyR: "edit", KeyS: "reveal", KeyQ: "ratio", KeyU: "all-unchanged", KeyM: "measure", Digit0: "all-normal", Enter: "rest-normal" };
const WITH_CONTROL = { s: "save", enter: "sign", z: "undo", y: "redo" };
const DIALOG_BUTTONS = { sign: ".primary", "rest-normal": "[value=rest]" };

/**
 * Keys typed while a study opens reach nothing, and nor does the rest of that burst: half a sentence could lose its "No".
 * The page says so.
 */
export function holdKeysWhileOpening(room) {
  let ignoredAt = -Infinity;
  const ignore = (event) => {
    const typing = event.type === "paste" || (!event.altKey && !event.ctrlKey && !event.metaKey && /^(.|Enter|Backspace)$/u.test(event.key));
    if (!typing || !isShown("read") || $("dialog[open]") || !(room.opening || performance.now() - ignoredAt < PAUSE_MS)) return;
    event.preventDefault();
    event.stopImmediatePropagation();
    ignoredAt = performance.now();
    alertWith("not-ready", "The study was not ready, so those keys were ignored. Pause, then type them again.");
  };
  for (const type of ["keydown", "paste"]) addEventListener(type, ignore, true);
  for (const type of ["input", "pointerdown"]) addEventListener(type, ({ isTrusted }) => isTrusted && alertWith("not-ready", null));
}

/** `run` performs one of the commands of app.js. */
export function listenToKeys(viewer, run) {
  addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    const command = commandFor(event);
    if ($("dialog[open]")) return inDialog(event, command);
    const viewerCommand = !command && viewerCommandFor(event);
    if (!command && !viewerCommand) return;
    event.preventDefault();
    if (viewerCommand) viewer.run(viewerCommand);
    else if (!event.repeat || command === "undo") run(command);
  });
}

/** A second Ctrl+Enter, not a held one, takes the dialog's main button. Enter in a field only moves on. */
function inDialog(event, command) {
  if (command in DIALOG_BUTTONS) {
    event.preventDefault();
    if (!event.repeat) $(`#sign-dialog[open] ${DIALOG_BUTTONS[command]}`)?.click();
  } else if (event.key === "Enter" && event.target.matches("input")) {
    event.preventDefault();
    const inputs = [...event.target.form.querySelectorAll("input")];
    inputs[inputs.indexOf(event.target) + 1]?.focus();
  }
}

function commandFor(event) {
  const { key, target } = event;
  const control = (event.ctrlKey || event.metaKey) && !event.altKey;
  const alt = event.altKey && !event.ctrlKey && !event.metaKey;
  const typing = target.matches(TYPING);
  if (alt && event.code === "KeyN") return "next-study";
  if (key === "?" && !typing) return "help";
  if (!isShown("read")) return null;
  if (alt) return WITH_ALT[event.code];
  if (control) {
    const command = WITH_CONTROL[key.toLowerCase()];
    if (command !== "undo" && command !== "redo") return command;
    return target.matches(OWN_UNDO) ? null : event.shiftKey ? "redo" : command;
  }
  if (key === "F2") return "confirm-next";
  if (key === "Escape") return "leave-editor";
  if (key === "/" && !typing) return "add";
  if (key === "ArrowDown" && (!typing || target.id === "add-finding")) return "list";
  return null;
}

function viewerCommandFor(event) {
  if (!isShown("read") || event.ctrlKey || event.metaKey || event.altKey || event.target.matches(`${TYPING}, #rows *`)) return null;
  // Space and the arrows keep their usual work for someone who has tabbed to a control.
  const moves = event.key === " " || event.key.startsWith("Arrow");
  if (moves && event.target.matches("button, a, input, summary")) return null;
  return VIEWER_KEYS[event.key.toLowerCase()];
}
