// Typed macros: ".name" and then a space, Tab or Enter becomes the macro's text.

import { typeText } from "./dom.js";

const SHORTHAND = /(?<=^|\s)\.(\S+)$/;

export function expandMacro(event) {
  const box = event.target;
  if (![" ", "Tab", "Enter"].includes(event.key) || event.ctrlKey || event.metaKey || box.readOnly) return;
  const typed = box.value.slice(0, box.selectionStart).match(SHORTHAND);
  const macro = [...document.querySelectorAll("[data-do=insert-macro]")].find(
    ({ dataset }) => dataset.name.toLowerCase() === typed?.[1].toLowerCase(),
  );
  if (!macro) return;
  if (event.key === "Tab") event.preventDefault();
  box.setSelectionRange(typed.index, box.selectionStart);
  typeText(box, macro.dataset.text);
}
