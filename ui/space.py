"""A folder that runs as a Hugging Face Space, and the studies that its owner adds to the demo."""

import itertools
import json
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from importlib import metadata, resources
from pathlib import Path

from PIL import Image

from suremed.bundle.folder import MANIFEST, MODEL_CARD, Bundle
from suremed.datasets.case_list import read_manifest
from suremed.datasets.example import Example
from suremed.datasets.load import load_examples
from suremed.domain.case import Case
from suremed.domain.errors import InputError, SuremedError
from suremed.files.paths import ASSETS
from suremed.imaging.collect import load_study
from suremed.networks.base_models import find_local
from suremed.reports.admission import check_case
from ui.settings import SPACE_FILMS
from ui.workflow.demo.films import listed_films
from ui.workflow.imports import unsquashed

_OPENI_CREDIT = (
    "Indiana University chest X-ray collection (Demner-Fushman et al., JAMIA 2016), published by the "
    "US National Library of Medicine at openi.nlm.nih.gov under CC BY-NC-ND 4.0."
)
_PACKAGES = ("suremed", "storage", "ui")
_STUDY_LIST = "studies.jsonl"
_CREDIT = "CREDIT.txt"
_LARGE_FILES = ("safetensors", "png", "jpg")

_APP = '''\
"""SURE-Med on Hugging Face Spaces, where it runs in demo mode."""

from pathlib import Path

from ui.web.run import launch

if __name__ == "__main__":
    launch(studies=Path(__file__).parent / "studies")
'''

_README = """\
---
{front_matter}---

# SURE-Med

Repairs the view labels of a chest X-ray study, shows which sentences of the prior reports the image
supports, and drafts the Findings for a radiologist to edit.

**Research software. Not a medical device, and not for diagnosis. Do not upload real patient data.**

Each visitor sees the demo patients and only their own uploads and edits, which expire.

The code is under the Apache License 2.0. The weights have terms of their own: see the
[model card](assets/bundle/{card}).
"""


def export_space(
    folder: Path,
    bundle: Path,
    *,
    own: Sequence[Path] = (),
    credit: str = "",
    openi: Sequence[Example] = (),
    films: Path | None = None,
) -> None:
    """Write the Space into a new or empty `folder`, which a failure leaves as it was.

    Each of `own` is a manifest of studies, or one study's file, folder or zip. `films` holds the demo's.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(folder, "already holds something; choose a new or empty folder")
    if own and not credit.strip():
        raise InputError("--credit", "say whose studies these are and under what terms; visitors will see it")
    opened = Bundle(bundle)
    with tempfile.TemporaryDirectory() as scratch:
        space = Path(scratch) / "space"
        space.mkdir()
        if own:
            _add_studies(space / "studies" / "own", _own_studies(own), credit)
        if openi:
            _add_studies(space / "studies" / "openi", _openi_studies(openi), _OPENI_CREDIT)
        _write_descriptions(space, opened)
        _copy_code(space)
        _copy_assets(space / "assets", opened)
        if films:
            _add_films(space, films)
        shutil.copytree(space, folder, dirs_exist_ok=True)


def choose_openi(folder: Path, count: int) -> list[Example]:
    """Frontal and lateral pairs that the model was not trained on, with and without findings in turn."""
    pairs = [
        example
        for example in load_examples(folder)
        if example.source == "openi" and example.split == "test" and _is_pair(example)
    ]
    if not 0 < count <= len(pairs):
        raise InputError(
            folder, f"has {len(pairs)} Open-i test studies with two views; {count} were asked for"
        )
    abnormal = [example for example in pairs if any(example.labels.values())]
    others = [example for example in pairs if not any(example.labels.values())]
    turns = [*enumerate(abnormal), *enumerate(others)]
    return [example for _, example in sorted(turns, key=lambda turn: turn[0])[:count]]


def public_studies(folder: Path) -> Iterator[tuple[str, Case, str]]:
    """The id, case and credit of each study in an exported Space's `studies` folder."""
    for listing in sorted(folder.glob(f"*/{_STUDY_LIST}")):
        credit = listing.with_name(_CREDIT).read_text(encoding="utf-8").strip()
        for study_id, case in _cases(listing):
            yield study_id, case, credit


def _is_pair(example: Example) -> bool:
    return any(image.frontal for image in example.images) and any(image.lateral for image in example.images)


def _cases(manifest: Path) -> Iterator[tuple[str, Case]]:
    for study_id, case in read_manifest(manifest):
        if isinstance(case, SuremedError):
            raise case
        yield str(study_id), case


def _own_studies(paths: Sequence[Path]) -> Iterator[tuple[str, Case]]:
    """They get numbers for ids, since a manifest's own may be record numbers."""
    numbers = itertools.count(1)
    for path in paths:
        cases = _cases(path) if path.suffix.lower() == ".jsonl" else [("", Case(load_study([path])[0]))]
        for _, case in cases:
            check_case(case)
            yield f"Example {next(numbers)}", case


def _openi_studies(examples: Sequence[Example]) -> Iterator[tuple[str, Case]]:
    for example in examples:
        yield f"Open-i {example.id}", Case([*map(unsquashed, example.images)], (), example.indication)


def _add_studies(folder: Path, studies: Iterable[tuple[str, Case]], credit: str) -> None:
    """Images are saved as bare pixels under new names, so no header or file name is published."""
    folder.mkdir(parents=True)
    lines = []
    for number, (study_id, case) in enumerate(studies, 1):
        images = []
        for index, image in enumerate(case.images, 1):
            name = f"{number}-{index}.png"
            Image.fromarray(image.pixels).save(folder / name)
            images.append({"path": name, "view": image.tagged})
        priors = [{"text": prior.text, "date": prior.date and str(prior.date)} for prior in case.priors]
        lines.append({"id": study_id, "images": images, "priors": priors, "indication": case.indication})
    _write(folder / _STUDY_LIST, "".join(f"{json.dumps(line)}\n" for line in lines))
    _write(folder / _CREDIT, f"{credit}\n")


def _write_descriptions(space: Path, bundle: Bundle) -> None:
    front_matter = {
        "title": "SURE-Med",
        "emoji": "🩻",
        "sdk": "gradio",
        "sdk_version": metadata.version("gradio"),
        "python_version": f"{sys.version_info.major}.{sys.version_info.minor}",
        "app_file": "app.py",
        "license": "other",
        "short_description": "Chest X-ray report drafting. Research only.",
        "models": [name.partition("@")[0] for name in _hub_models(bundle)],
        "preload_from_hub": [_preload(name) for name in _hub_models(bundle)],
    }
    readme = _README.format(
        # A JSON value is a YAML value.
        front_matter="".join(f"{k}: {json.dumps(v, ensure_ascii=False)}\n" for k, v in front_matter.items()),
        card=MODEL_CARD,
    )
    for credit in sorted(space.glob(f"studies/*/{_CREDIT}")):
        readme += f"\nStudies in `studies/{credit.parent.name}`: {credit.read_text(encoding='utf-8')}"
    _write(space / "README.md", readme)
    _write(space / "requirements.txt", "".join(f"{line}\n" for line in _requirements()))
    _write(space / "app.py", _APP)
    _write(
        space / ".gitattributes",
        "".join(f"*.{end} filter=lfs diff=lfs merge=lfs -text\n" for end in _LARGE_FILES),
    )


def _hub_models(bundle: Bundle) -> list[str]:
    names = bundle.manifest.base_models
    for name in names:
        if Path(name).expanduser().exists() or Path(name).is_absolute():
            raise InputError(bundle.folder, f"builds on the folder {name}; a Space can load only hub models")
    return names


def _preload(name: str) -> str:
    """The files and commit that this machine fetched from the hub, or else the whole repository."""
    repository, folder = name.partition("@")[0], find_local(name)
    if folder is None or folder.parent.name != "snapshots":
        return repository
    files = sorted(file.name for file in folder.iterdir() if file.is_file())
    return f"{repository} {','.join(files)} {folder.name}"


def _requirements() -> Iterator[str]:
    """Lower bounds, not pins: Spaces adds limits of its own on torch and pydantic, which must resolve."""
    for line in metadata.requires("suremed") or []:
        if "extra ==" not in line:
            yield f"gradio=={metadata.version('gradio')}" if line.startswith("gradio") else line


def _copy_code(space: Path) -> None:
    """Spaces does not install the code, so it also gets the metadata that tells it its own version."""
    for package in _PACKAGES:
        ignore = shutil.ignore_patterns("__pycache__", "_assets", ".*")
        shutil.copytree(str(resources.files(package)), space / package, ignore=ignore)
    installed = metadata.distribution("suremed")
    record = space / f"suremed-{installed.version}.dist-info"
    record.mkdir()
    _write(record / "METADATA", installed.read_text("METADATA") or "")
    _write(space / "LICENSE", installed.read_text("licenses/LICENSE") or "")


def _copy_assets(assets: Path, bundle: Bundle) -> None:
    """Of the bundle's folder, only the bundle: training leaves other files there."""
    shutil.copytree(ASSETS / "demo", assets / "demo")
    (assets / "bundle").mkdir()
    bundle.verify()
    for name in (MANIFEST, MODEL_CARD, *bundle.manifest.files):
        if (bundle.folder / name).is_file():
            (assets / "bundle" / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(bundle.folder / name, assets / "bundle" / name)


def _add_films(space: Path, films: Path) -> None:
    (target := space / "assets" / SPACE_FILMS.relative_to(ASSETS)).mkdir(exist_ok=True)
    for film in listed_films():
        shutil.copyfile(films / film.file, target / film.file)
    credits = "".join(f"- `{film.file}`: {film.credit}\n" for film in listed_films())
    with (space / "README.md").open("a", encoding="utf-8", newline="\n") as readme:
        readme.write(f"\nThe demo patients are fictional. Their films are real, and come from:\n\n{credits}")


def _write(path: Path, text: str) -> None:
    path.write_text(text, encoding="utf-8", newline="\n")
