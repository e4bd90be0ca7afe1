// Joins the scripts to the Gradio page. ui/web/bridge.py starts it.

import { AddBox } from "./adding.js";
import { amend, editPrior, removeStudy } from "./amending.js";
import { Bridge, explained } from "./bridge.js";
import { Clock } from "./clock.js";
import { $, alertWith, ask, fill, mounted, showPage } from "./dom.js";
import { Editor } from "./editor.js";
import { acceptFolders } from "./folders.js";
import { Inspector } from "./inspector.js";
import { holdKeysWhileOpening, listenToKeys } from "./keys.js";
import { Macros } from "./macros.js";
import { listenToPreferences } from "./preference.js";
import { Room } from "./room.js";
import { Rows } from "./rows.js";
import { watchSession } from "./session.js";
import { listenToSignificance } from "./significance.js";
import { addAddendum, recordCall, sign } from "./signing.js";
import { browserStore } from "./stores.js";
import { offerTour, showStep } from "./tour.js";
import { Viewer } from "./viewer/viewer.js";

export async function start(gradio) {
  const bridge = new Bridge(gradio);
  await mounted("#viewer", "#findings textarea", "#impression textarea", "#addendum textarea", "#alert-error",
    "#save-status", "#read-first", "#read-button", "#sign-dialog", "#add-finding", "#heading");
  const editor = new Editor(bridge);
  const room = new Room(bridge, new Viewer($("#viewer")), editor);
  room.clock = new Clock(room);
  const inspector = new Inspector(room);
  const macros = new Macros(bridge, [editor.findings, editor.impression, editor.addendum]);
  const rows = new Rows(editor, (concept) => room.setHeatMap(concept));
  const adding = new AddBox(bridge, editor, macros, (row) => rows.choose(row));
  room.viewer.root.addEventListener("measured", ({ target, detail }) => {
    if (target.dataset.index) room.call("keep_measurements", { image: Number(target.dataset.index), lines: detail });
  });
  room.addEventListener("holding", () => rows.leave(true));
  room.addEventListener("leaving", () => adding.clear());
  room.viewer.root.addEventListener("placed", ({ detail }) => (detail ? adding.open(detail) : adding.forgetPlace()));
  const commands = { ...commandsOf(room, inspector, rows, adding), tour: ({ step }) => showStep(Number(step), run) };
  const run = async (name, data = {}) => {
    try {
      await commands[name](data);
    } catch (failure) {
      alertWith("error", explained(failure));
    }
  };

  // The Python pages reach the scripts through this object.
  window.suremed = { run, bridge, inspector, macros, refill: fill };
  holdKeysWhileOpening(room);
  listenToKeys(room.viewer, run);
  listenToControls(room, run);
  rememberReadFirst();
  acceptFolders();
  watchSession(() => !editor.dirty);

  const openLinked = () => {
    const study = linkedStudy();
    if (!study) showPage("worklist");
    else if (study !== room.visit?.study) run("open", { study });
    else showPage("read");
  };
  addEventListener("hashchange", openLinked);
  document.body.dataset.study = "none";
  openLinked();
  if (!linkedStudy()) offerTour(run);
}

const linkedStudy = () => Number(new URLSearchParams(location.hash.slice(1)).get("study"));

/** What each `data-do` control does. A command is handed the control's other `data-` values. */
function commandsOf(room, inspector, rows, adding) {
  const { editor } = room;
  const choice = (value) => (value === "" ? null : value === "true");
  const reopen = () => {
    const { study } = room.visit;
    editor.close();
    return room.open(study);
  };
  const read = (opening) => {
    showPage("read");
    return opening;
  };
  return {
    open: ({ study }) => read(room.open(Number(study))),
    "next-study": () => read(room.openNext()),
    page: ({ page }) => showPage(page),
    help: () => ask($("#help-dialog")),
    dismiss: () => alertWith("error", null),

    view: ({ index, view }) => room.change("override_view", { index: Number(index), view: view || null }),
    sentence: ({ index, keep }) => room.change("override_sentence", { index: Number(index), keep: choice(keep) }),
    "heat-map": ({ finding }) => room.toggleHeatMap(finding),
    drafter: ({ name }) => room.change("choose_drafter", { name }),
    reveal: () => room.change("reveal"),
    redraft: () => room.draft(),
    amend: (data) => amend(room, data),
    "edit-prior": (data) => editPrior(room, data),
    "remove-study": (data) => removeStudy(room, data),
    significant: listenToSignificance(room),
    prefer: listenToPreferences(room),
    "apply-filter": () => inspector.apply(),
    "default-filter": () => inspector.restoreDefaults(),

    add: () => adding.open(),
    list: () => rows.enter(),
    "all-unchanged": () => editor.run({ verb: "all unchanged" }),
    measure: () => {
      const length = room.viewer.length();
      return length ? rows.measure(length) : alertWith("refused", "Measure first: press M, and drag on the film.");
    },
    "settle-heading": ({ mine }) => editor.fields.settle(Boolean(mine)),
    "rest-normal": () => editor.run({ verb: "rest normal" }),
    "all-normal": () => editor.run({ verb: "all normal" }),
    ratio: () => editor.run({ verb: "ratio", value: room.viewer.ratio() }),
    undo: () => editor.undo(false),
    redo: () => editor.undo(true),

    edit: () => editor.focus(),
    "leave-editor": () => {
      rows.leave();
      document.activeElement.blur();
    },
    "confirm-next": () => editor.selectNextToConfirm(),
    "insert-macro": ({ text }) => editor.insert(text),
    save: () => editor.save(),
    "take-draft": () => editor.takeDraft(),
    "decline-draft": () => editor.report.declineDraft(),
    "keep-mine": () => editor.report.keepMine(),
    "give-way": async () => {
      const { report } = editor;
      if ((await report.giveWay()) && report === editor.report) await reopen();
    },

    sign: () => (document.body.hasAttribute("data-signed") ? addAddendum(room) : sign(room)),
    "record-call": () => recordCall(room),
    send: async ({ channel }) => {
      const button = $(`[data-do=send][data-channel=${channel}]`);
      button.disabled = true;
      const state = await room.call("send", { channel });
      button.disabled = false;
      if (state) room.show(state);
    },
  };
}

function listenToControls(room, run) {
  addEventListener("click", (event) => {
    const control = event.target.closest("[data-do]");
    if (event.isTrusted && event.target.closest("[role=tab]")) alertWith("error", null);
    if (control) run(control.dataset.do, { ...control.dataset });
    // After a click of the mouse, the space bar belongs to the viewer again, not to that button.
    if (event.detail && event.target.closest("#read") && !event.target.closest("#rows")) event.target.closest("button")?.blur();
  });
  addEventListener("change", ({ target }) => {
    if (target.dataset.edit) room.call("explain", { edit: Number(target.dataset.edit), reason: target.value });
    if (target.id === "drafter") room.change("choose_drafter", { name: target.value });
  });
}

function rememberReadFirst() {
  const box = $("#read-first");
  box.checked = browserStore.getItem("read-first") === "true";
  box.addEventListener("change", () => browserStore.setItem("read-first", box.checked));
}
