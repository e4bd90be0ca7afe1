import base64
import dataclasses
import io
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from PIL import Image

from suremed.domain.case import Case, Choices, Header, Prior, Radiograph
from suremed.domain.errors import InputError
from suremed.drafting.drafter import Draft, DrafterError
from suremed.drafting.other import named_drafters
from suremed.drafting.other.chat import draft_in
from suremed.pipeline import Pipeline
from tests.tiny import picture

HEADER = Header(patient_id="7712345", patient_name="Fictional^Zebedee", accession="A-17", study_uid="1.2.3")


def film(**content):
    return Radiograph("Zebedee.png", picture(**content).astype(np.uint16) * 257, header=HEADER)


CASE = Case(
    [film(lateral=True), film(heart=True), film()],
    [Prior("The heart is enlarged, as on 3 May 2021."), Prior("There is a right pleural effusion.")],
    "Zebedee Fictional, MRN 7712345, has a cough.",
)
THIRD_IS_NO_CHEST = Choices(views={2: "OTHER"})


@pytest.fixture
def drafted(tiny_bundle):
    return lambda drafter, case=CASE: Pipeline.load(tiny_bundle.folder, drafters=[drafter]).draft(
        case, THIRD_IS_NO_CHEST
    )


@pytest.fixture
def server():
    """Answers with its `reply`, and keeps each request in `seen`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            running.seen.append(
                (self.path, dict(self.headers), self.rfile.read(int(self.headers["Content-Length"])))
            )
            self.send_response(running.reply[0])
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(json.dumps(running.reply[1]).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.seen, running.name = [], f"openai:some/model@http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield running
        running.shutdown()


def test_any_object_with_a_name_and_a_draft_is_a_drafter_whose_text_is_kept_and_judged(drafted):
    class Mine:
        name = "mine"

        def draft(self, brief):
            self.brief = brief
            return Draft("The heart is enlarged.\n\nLarge  left effusion.", "\x1b[1mEffusion.\0")

    result = drafted(mine := Mine())
    assert (result.drafter, result.draft) == ("mine", "The heart is enlarged.\n\nLarge  left effusion.")
    assert [s["verdict"] for s in result.summary()["sentences"]] == ["supported", "contradicted"]
    assert (result.impression, result.impression_sentences[0].verdict) == ("Effusion.", "contradicted")
    assert [view for _, view in mine.brief.images] == ["PA", "LATERAL"]
    assert [sentence.text for sentence in mine.brief.evidence] == [CASE.priors[0].text]


def test_a_server_gets_pixels_and_kept_clinical_words_and_nothing_that_names_the_patient(
    drafted, server, monkeypatch
):
    monkeypatch.setenv("SUREMED_DRAFTER_KEY", "secret")
    monkeypatch.setenv("HTTP_PROXY", server.name.partition("@")[2])  # a proxy would be asked for a whole URL
    server.reply = (
        200,
        {"choices": [{"message": {"content": "FINDINGS: Cardiomegaly."}, "finish_reason": "stop"}]},
    )
    assert drafted(server.name).draft == "Cardiomegaly."
    ((path, headers, body),) = server.seen
    *images, words = json.loads(body)["messages"][0]["content"]
    assert (path, headers["Authorization"]) == ("/v1/chat/completions", "Bearer secret")
    assert "cough" in words["text"] and "heart is enlarged" in words["text"]
    assert not any(word in words["text"] for word in ("Zebedee", "Fictional", "7712345", "2021", "effusion"))
    sent = [Image.open(io.BytesIO(base64.b64decode(i["image_url"]["url"].partition(",")[2]))) for i in images]
    np.testing.assert_array_equal(
        [image.convert("L") for image in sent], [picture(heart=True), picture(lateral=True)]
    )


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ((500, "out of memory, secret"), "500.*out of memory"),
        ((401, "secret is wrong"), "refused the key"),
        ((307, ""), "307"),
        ((200, {"choices": []}), "no chat completion"),
        ((200, {"choices": [{"message": {"content": None}}]}), "no report"),
    ],
)
def test_a_failed_drafter_leaves_the_analysis_and_a_reason(drafted, server, monkeypatch, reply, cause):
    monkeypatch.setenv("SUREMED_DRAFTER_KEY", "secret")
    server.reply = reply
    result = drafted(server.name)
    assert (result.draft, result.warnings[-1], len(server.seen)) == (None, result.failure, 1)
    assert result.estimates and "secret" not in result.model_dump_json()
    assert re.search(cause, result.failure)


def test_another_machine_needs_the_setting_that_names_it(monkeypatch):
    name = "openai:m@https://gpu.invalid/v1"
    monkeypatch.setenv("SUREMED_SEND_PATIENT_IMAGES_TO", "other.invalid")
    with pytest.raises(InputError, match=r"SUREMED_SEND_PATIENT_IMAGES_TO=gpu\.invalid"):
        named_drafters([name])
    monkeypatch.setenv("SUREMED_SEND_PATIENT_IMAGES_TO", "other.invalid, GPU.invalid")
    assert named_drafters([name])[0].name == name


@pytest.mark.parametrize(
    "name",
    [
        "gpt",
        "hf:",
        "file:absent.jsonl",
        "openai:m",
        "openai:m@http://me:secret@localhost",
        "openai:m@http://localhost?key=secret",
    ],
)
def test_a_wrong_name_is_refused_at_once_without_repeating_a_password(name):
    with pytest.raises(InputError) as refusal:
        named_drafters([name])
    assert "secret" not in str(refusal.value)


def test_a_folder_that_holds_no_image_text_model_is_a_failure_with_a_reason(drafted, tiny_models):
    assert "cannot load it as an image-text model" in drafted(f"hf:{tiny_models / 'gpt2'}").failure


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_finds_a_study_by_id_then_by_accession_and_sees_new_lines(tiny_bundle, tmp_path, encoding):
    def save(*lines):
        file.write_text("".join(f"{json.dumps(line)}\n\n" for line in lines), encoding, newline="\r\n")

    file = tmp_path / "drafts.jsonl"
    save({"id": 5, "findings": "By id."})
    pipeline = Pipeline.load(tiny_bundle.folder, drafters=[f"file:{file}"])
    assert "no line with this study" in pipeline.draft(CASE).failure
    save(
        {"id": "A-17", "findings": "By accession.", "impression": "Normal."}, {"id": 5, "findings": "By id."}
    )
    assert pipeline.draft(CASE).draft == "By accession."
    assert pipeline.draft(dataclasses.replace(CASE, ids=["5"])).draft == "By id."


@pytest.mark.parametrize(
    "second", ['{"id": "a", "findings": "Other."}', '{"id": "b"}', '{"id": "", "findings": ""}', "["]
)
def test_a_bad_line_is_named(tmp_path, second):
    (tmp_path / "d.jsonl").write_text(f'{{"id": "a", "findings": "One."}}\n{second}')
    with pytest.raises(InputError, match=r"d\.jsonl, line 2"):
        named_drafters([f"file:{tmp_path / 'd.jsonl'}"])


@pytest.mark.parametrize(
    "answer",
    [
        "FINDINGS: Small left effusion.\nIMPRESSION: Effusion.",
        "Here is the report.\n\n**Findings:**\n* Small left effusion.\n\n**Impression:** Effusion.",
        "<think>A nodule?</think>```text\n## FINDINGS\n- Small left **effusion**.\n"
        "## IMPRESSION\nEffusion.\n```",
        "Small left effusion.\nImpression: Effusion.",
    ],
)
def test_the_report_is_found_in_an_answer(answer):
    assert draft_in(answer, cut_off=False) == Draft("Small left effusion.", "Effusion.")


@pytest.mark.parametrize(
    "answer", ["", " ** ", "I’m sorry, but I can't read X-rays.", "FINDINGS: As an AI, I cannot."]
)
def test_silence_and_refusal_are_no_draft(answer):
    with pytest.raises(DrafterError):
        draft_in(answer, cut_off=False)


def test_an_answer_that_was_cut_off_says_so():
    assert "end is missing" in draft_in("The lungs are", cut_off=True).warnings[0]
