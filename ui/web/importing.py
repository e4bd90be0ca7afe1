"""Adding studies from the reader's own files."""

from collections.abc import Iterator
from typing import Any

import gradio as gr

from suremed.domain.errors import SuremedError
from ui.web.markup import QUIET, STREAMED, html, render
from ui.web.server.callers import caller
from ui.web.server.uploads import as_chosen, uploaded
from ui.workflow.text import typed_date
from ui.workflow.values import PastedPrior
from ui.workflow.workspace import Workspace

_SHOW_OUTCOME = """() => requestAnimationFrame(() => {
    document.querySelector("#upload-outcome").scrollIntoView({ block: "nearest" });
    document.querySelector("#upload-outcome .good [data-do=open]")?.click();
})"""
_RETRY = "Choose the files again to retry."
_ONLY_OLDER = "The study was added. It has only one prior, so the report under Older counts as its latest."


class ImportPanel:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def build(self) -> list[gr.HTML]:
        """Two tabs. Returns the places that report an addition to the worklist."""
        with gr.Tab("Import"):
            imported = self._build_import()
        with gr.Tab("Upload one study"):
            added = self._build_upload()
        return [imported, added]

    def _build_import(self) -> gr.HTML:
        html(render("import_hint"))
        files = gr.File(
            label="Files, a folder or a zip", file_count="multiple", height=170, elem_id="import-files"
        )
        folder = gr.UploadButton(
            "Choose a folder", file_count="directory", size="md", elem_id="import-folder"
        )
        outcome = html(elem_id="import-outcome")
        for source in (files, folder):
            source.upload(self._import, [source, outcome], [outcome, files], **STREAMED)
        return outcome

    def _build_upload(self) -> gr.HTML:
        images = gr.File(
            label="Images of one study", file_count="multiple", height=110, elem_id="upload-images"
        )
        with gr.Row():
            name = gr.Textbox(label="Patient", placeholder="If the files do not say", min_width=120)
            indication = gr.Textbox(label="Indication", placeholder="Optional", min_width=120)
            date = gr.Textbox(
                label="Study date", placeholder="YYYY-MM-DD, if the files do not say", min_width=120
            )
        files, typed = [images], [name, indication, date]
        for which in ("Latest", "Older"):
            with gr.Row(elem_id=f"upload-{which.lower()}"):
                text = gr.Textbox(
                    label=f"{which} prior report", placeholder="Paste it here", lines=3, max_lines=6, scale=3
                )
                file = gr.File(
                    label="Or its file", height=100, scale=2, min_width=130, elem_classes="prior-file"
                )
                dated = gr.Textbox(label="Its date", placeholder="YYYY-MM-DD", scale=1, min_width=110)
            files.append(file)
            typed += [text, dated]
        button = gr.Button("Add and read", variant="primary", size="md")
        outcome = html(elem_id="upload-outcome")
        form = [*files, *typed]
        added = button.click(self._upload, form, [outcome, *form], **QUIET)
        added.success(None, js=_SHOW_OUTCOME)
        return outcome

    def _import(self, files: list[str], earlier: str, request: gr.Request) -> Iterator[tuple[str, Any]]:
        """The summaries of this page's `earlier` imports stay below the new one."""
        yield render("note", text="Importing…") + earlier, gr.skip()
        try:
            with uploaded(files) as paths:
                summary = self._workspace.imports.paths(caller(request), as_chosen(paths))
        except SuremedError as error:
            yield render("outcome", error=error) + earlier, None
        else:
            yield render("imported", summary=summary) + earlier, None

    def _upload(
        self,
        request: gr.Request,
        images: list[str] | None,
        latest: str | None,
        older: str | None,
        name: str,
        indication: str,
        date: str,
        *pasted: str,
    ) -> list[Any]:
        """What was typed stays in the form unless the study was added. Files are gone once read."""
        no_files, blank = [None] * 3, [""] * (3 + len(pasted))
        kept = [gr.skip() for _ in blank]
        if not images:
            return [render("outcome", error="Choose the study's images first."), *[gr.skip()] * 3, *kept]
        reader, imports = caller(request), self._workspace.imports
        try:
            with uploaded(images) as paths, uploaded(latest) as first, uploaded(older) as second:
                slots = zip(pasted[::2], pasted[1::2], (first, second), strict=True)
                priors = [PastedPrior(text, date, *file) for text, date, file in slots]
                taken = typed_date(date, "Study date")
                study = imports.upload(reader, paths, priors, indication, name, taken)
        except SuremedError as error:
            return [render("outcome", error=error, advice=_RETRY), *no_files, *kept]
        only_older = [bool(prior.file or prior.text.strip()) for prior in priors] == [False, True]
        done = _ONLY_OLDER if only_older else "The study was added."
        return [render("outcome", done=done, caution=only_older, study=study), *no_files, *blank]
