// A preference study on the Read page: one key or click chooses a report, and opens the next pair.

import { $, isShown } from "./dom.js";

/** Returns the command behind the three buttons. */
export function listenToPreferences(room) {
  addEventListener("keydown", (event) => {
    const bare = !(event.repeat || event.ctrlKey || event.metaKey || event.altKey || $("dialog[open], #heading input:focus"));
    if (bare && isShown("read") && /^[abe]$/i.test(event.key)) $(`.preference [data-key=${event.key.toLowerCase()}]`)?.click();
  });
  return async ({ place }) => {
    const { visit } = room;
    if (visit.choosing) return;
    visit.choosing = true;
    const [stored] = await Promise.all([room.editor.save(), room.clock.report()]); // A choice closes the study.
    if (stored && visit === room.visit && (await room.call("prefer", { place }))) await room.openNext();
    visit.choosing = false;
  };
}
