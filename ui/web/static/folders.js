// Gradio's file box takes no dropped folder, and forgets where a file came from. Pictures are
// grouped into studies by folder, so each file is sent under its path.

import { $ } from "./dom.js";

export function acceptFolders() {
  addEventListener("drop", (event) => event.target.closest("#import-files") && dropped(event), true);
  addEventListener("change", ({ target }) => target.webkitdirectory && chosen(target), true);
}

function chosen(input) {
  input.files = fileList([...input.files].map((file) => renamed(file, file.webkitRelativePath)));
}

async function dropped(event) {
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
  const input = $("#import-files input[type=file]");
  if (!input || !entries.some((entry) => entry?.isDirectory)) return;
  event.preventDefault();
  event.stopPropagation();
  input.files = fileList(await filesUnder(entries));
  input.dispatchEvent(new Event("change", { bubbles: true }));
}

async function filesUnder(entries) {
  const found = entries.map(async (entry) => {
    if (entry.isDirectory) return filesUnder(await childrenOf(entry.createReader()));
    return renamed(await new Promise((resolve, reject) => entry.file(resolve, reject)), entry.fullPath.slice(1));
  });
  return (await Promise.all(found)).flat();
}

/** A directory reader answers in batches, and ends with an empty one. */
async function childrenOf(reader) {
  const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
  return batch.length ? [...batch, ...(await childrenOf(reader))] : [];
}

const renamed = (file, path) => new File([file], path);

function fileList(files) {
  const transfer = new DataTransfer();
  for (const file of files) transfer.items.add(file);
  return transfer.files;
}
