import io
import zipfile

from PIL import Image

from suremed.domain.errors import SuremedError
from suremed.domain.vocabulary import FINDINGS
from suremed.imaging.read import parse_radiograph
from tests.fakes import FakePipeline, radiograph
from tests.ui.web.servers import wait_for

DRAFT = "/api/v1/draft"


def _png(seed=0):
    buffer = io.BytesIO()
    Image.fromarray(radiograph(seed=seed).pixels).save(buffer, "PNG")
    return buffer.getvalue()


def _zip(**members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


PA = ("image", ("pa.png", _png()))
LATERAL = ("image", ("lateral.png", _png(1)))


class Recording(FakePipeline):
    def draft(self, case, choices=None):
        self.case = case
        self.result = super().draft(case, choices)
        return self.result


def test_a_draft_is_the_pipelines_summary_of_what_was_sent(probe):
    server = probe(pipeline=Recording())
    fields = {
        "view": ["", "LL"],
        "prior_text": ["Small left effusion.", " "],
        "prior_date": ["2025-03-01", ""],
        "indication": "Toux, fièvre",
        "filter": "fixed",
    }
    prior = ("prior", ("old.txt", "Mild cardiomegaly.".encode("utf-16")))
    with server.client() as client:
        answer = client.post(DRAFT, files=[PA, LATERAL, prior], data=fields).raise_for_status().json()

    case = server.pipeline.case
    assert [(image.name, image.tagged) for image in case.images] == [("pa.png", None), ("lateral.png", "LL")]
    assert [(prior.text, str(prior.date)) for prior in case.priors] == [
        ("Mild cardiomegaly.", "None"),
        ("Small left effusion.", "2025-03-01"),
    ]
    assert case.indication == "Toux, fièvre"
    assert answer == server.pipeline.result.summary()
    assert answer["mode"] == "fixed" and list(answer["findings"]) == list(FINDINGS)


def test_a_zip_is_read_and_what_it_skipped_is_told(probe):
    study = _zip(pa=_png(), viewer=b"MZ\x00\x00")
    with probe().client() as client:
        answer = client.post(DRAFT, files={"image": ("cd.zip", study)}).raise_for_status().json()
    assert [view["file"] for view in answer["views"]] == ["cd.zip/pa"]
    assert any("viewer" in warning for warning in answer["warnings"])


def test_nothing_is_stored(probe):
    server = probe()
    with server.client() as client:
        data = {"prior_text": "Quillfeather has an effusion.", "indication": "Quillfeather"}
        client.post(DRAFT, files={"image": ("Quillfeather.png", _png(7))}, data=data).raise_for_status()
    digest = parse_radiograph(_png(7), "").digest
    for path in server.data_dir.rglob("*"):
        assert "Quillfeather" not in path.name and digest not in path.name
        assert path.is_dir() or b"Quillfeather" not in path.read_bytes()


def test_bad_input_is_422_and_names_its_source(probe):
    server = probe()
    cases = [
        ([], {"indication": "cough"}, "image: Field required"),
        ([], {"image": "pa.png"}, "image: "),
        ([("image", ("empty.png", b""))], {}, "empty.png"),
        ([PA, ("image", ("cut.png", _png(1)[:200]))], {}, "cut.png"),
        ([("image", ("notes.txt", b"No image here."))], {}, "notes.txt"),
        ([PA, ("prior", ("old.pdf", b"%PDF-1.4"))], {}, "old.pdf"),
        ([PA], {"filter": "strict"}, "filter: "),
        ([PA], {"indication": "a" * 10_001}, "indication: "),
        ([PA], {"priors": "Effusion."}, "priors: "),
        ([PA, LATERAL], {"view": "PA"}, "view: give one for each image"),
        ([("image", ("cd.zip", _zip(pa=_png())))], {"view": "PA"}, "cd.zip: has a view"),
        ([PA], {"prior_date": "2025-03-01"}, "prior_date: give one for each"),
        ([PA], {"prior_text": "Effusion.", "prior_date": "03/04/2025"}, "prior_date: "),
    ]
    with server.client() as client:
        for files, data, beginning in cases:
            response = client.post(DRAFT, files=files, data=data)
            assert response.status_code == 422, beginning
            assert response.json()["detail"].startswith(beginning)
            assert str(server.data_dir) not in response.text
        assert client.post(DRAFT, json={"image": "pa.png"}).status_code == 422
        assert "POST /api/v1/draft" in client.get(DRAFT).json()["detail"]
    assert list(server.data_dir.glob("run/*/uploads/*")) == []


def test_the_demo_rations_callers_with_no_cookie(probe):
    with probe(demo=True, demo_drafts="2/hour").client() as client:
        responses = [client.post(DRAFT, files=[PA]) for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert "Try again" in responses[-1].json()["detail"]


def test_the_schema_describes_the_api_alone(probe):
    with probe().client() as client:
        assert set(client.get("/api/v1/openapi.json").json()["paths"]) == {DRAFT, "/api/v1/status"}


def test_status_tells_when_the_models_are_ready(probe):
    server = probe()
    wait_for(lambda: server.workspace.model.state.ready, "the models")
    with server.client() as client:
        assert client.get("/api/v1/status").json() == {"ready": True}


def test_a_missing_model_is_503_with_the_reason(probe):
    class Missing(FakePipeline):
        def load(self, features):
            raise SuremedError("The base model is missing.")

    with probe(pipeline=Missing()).client() as client:
        for response in (client.post(DRAFT, files=[PA]), client.get("/api/v1/status")):
            assert (response.status_code, response.json()) == (503, {"detail": "The base model is missing."})
