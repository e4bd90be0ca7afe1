// Changing a study's priors or its patient, and removing it.

import { $, alertWith, ask, fill, latestOnly, showPage } from "./dom.js";

export async function amend(room, { action, ask: question, report, other }) {
  if (action === "find_patients") return joinPatient(room);
  if (action === "set_date") return setDate(room);
  if (await agreed(room, question)) room.change(action, { ...(report && { report: Number(report) }), ...(other && { other: Number(other) }) });
}

export async function removeStudy(room, { ask: question }) {
  if (!(await agreed(room, question))) return;
  await room.editor.save();
  if (!(await room.call("remove_study"))) return;
  room.close();
  showPage("worklist");
}

/** Add a prior or, given a `report`, correct one. What was typed stays in the dialog until it is accepted. */
export async function editPrior(room, { report, text = "", date = "" }) {
  const { visit } = room;
  const dialog = $("#prior-dialog");
  const form = dialog.querySelector("form");
  form.reset();
  form.elements.text.value = text;
  form.elements.date.value = date;
  $("#prior-title").textContent = `${report ? "Correct a prior" : "Add a prior"} of ${$("#read .patient strong").textContent}`;
  $("#prior-file").hidden = Boolean(report);
  alertWith("prior", null);
  while ((await ask(dialog)) && visit === room.visit) {
    try {
      const typed = { study: visit.study, text: form.elements.text.value, date: form.elements.date.value };
      const more = report ? { report: Number(report) } : { file: await uploaded(form.elements.file.files[0]) };
      await room.editor.save();
      await room.bridge.call(report ? "correct_prior" : "add_prior", { ...typed, ...more });
      if (visit === room.visit) room.change("refresh");
      break;
    } catch (failure) {
      if (visit !== room.visit) break;
      alertWith("prior", failure.message);
    }
  }
  form.reset();
}

async function joinPatient(room) {
  const { visit } = room;
  const search = $("#join-dialog input");
  $("#join-title").textContent = `Who is the same person as ${$("#read .patient strong").textContent}?`;
  search.value = "";
  search.oninput = latestOnly(async () => fill((await room.call("find_patients", { search: search.value }))?.panels));
  search.onkeydown = (event) => event.key !== "Enter"; // Enter would join whoever is listed first.
  fill({ "found-patients": "" });
  const other = Number(await ask($("#join-dialog")));
  if (other && visit === room.visit) room.change("merge", { other });
}

async function setDate(room) {
  const { visit } = room;
  const date = $("#date-dialog input");
  date.value = "";
  if ((await ask($("#date-dialog"))) && visit === room.visit) room.change("set_date", { date: date.value });
}

async function agreed(room, question) {
  const { visit } = room;
  $("#amend-title").textContent = question;
  return (!question || (await ask($("#amend-dialog")))) && visit === room.visit;
}

async function uploaded(file) {
  if (!file) return null;
  const body = new FormData();
  body.append("files", file);
  const reply = await (await fetch("/gradio_api/upload", { method: "POST", body })).json();
  if (reply.detail) throw new Error(reply.detail);
  return reply[0];
}
