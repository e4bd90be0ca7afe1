import numpy as np
import open_clip
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from suremed.domain.case import Prior, Radiograph
from suremed.domain.errors import SuremedError
from suremed.domain.result import Reason
from suremed.domain.vocabulary import FilterMode, Finding
from suremed.evidence.candidates import score_candidates, split_priors
from suremed.evidence.filter import apply_filter
from suremed.evidence.scorer import PublishedScorer, StudyImages, _cxr_repair_transform, score, similarity
from suremed.evidence.specs import ScorerSpec
from suremed.reports.labeller import RuleLabeller

PRIORS = [
    Prior("The heart is enlarged. No pleural effusion. Possible pneumonia."),
    Prior("Cardiomegaly. Small left pleural effusion. Left rib fracture."),
]


def scored(similarities, priors=PRIORS):
    verifiable = {Finding.CARDIOMEGALY, Finding.PLEURAL_EFFUSION}
    return score_candidates(split_priors(priors, RuleLabeller()), lambda _: similarities, verifiable)


def test_eq_12_by_hand():
    texts = torch.tensor([[4.0, 3], [-6, -8], [-4, 3]])
    assert similarity(torch.tensor([3.0, 4]), texts).tolist() == pytest.approx([24 / 25, -1, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("mode", "kept", "thresholds"),
    [
        (FilterMode.NONE, [0, 3, 4, 5], [None, None, None, None, None, None]),
        (FilterMode.FIXED, [0, 4], [0.22, None, None, 0.22, 0.22, 0.22]),
        (FilterMode.DYNAMIC, [0], [0.22, None, None, 0.22, 0.3, 0.3]),
    ],
)
def test_eq_13_by_hand(mode, kept, thresholds):
    decided = apply_filter(scored([0.22, 0.21, 0.29, 0.9]), mode, 0.22, 0.3)
    assert [index for index, sentence in enumerate(decided) if sentence.kept] == kept
    assert [sentence.threshold for sentence in decided] == thresholds


def test_reasons_and_the_readers_word():
    decided = apply_filter(scored([0.5, 0.1, 0.1, 0.9]), FilterMode.DYNAMIC, 0.22, 0.3, {1: True, 4: True})
    assert [(sentence.kept, sentence.reason) for sentence in decided] == [
        (True, Reason.SUPPORTED),
        (False, Reason.NO_FINDING),
        (False, Reason.NO_FINDING),
        (False, Reason.BELOW_THRESHOLD),
        (True, Reason.READER),
        (False, Reason.CANNOT_VERIFY),
    ]


def test_with_one_prior_nothing_has_vanished():
    assert not any(sentence.vanished for sentence in scored([0, 0, 0], PRIORS[1:]))


@given(st.lists(st.floats(-1, 1), min_size=4, max_size=4), st.floats(-1, 1), st.floats(-1, 1))
def test_each_mode_keeps_no_more_than_the_one_before(similarities, tau, tau_high):
    none, fixed, dynamic = (
        {s.text for s in apply_filter(scored(similarities), mode, tau, tau_high) if s.kept}
        for mode in FilterMode
    )
    assert dynamic <= fixed <= none


def test_a_published_scorer_loads_from_a_bare_state_dict(tmp_path):
    config = tmp_path / "Tiny-quickgelu.json"
    config.write_text(
        '{"embed_dim": 8, "quick_gelu": true, "text_cfg": {"width": 8, "heads": 1, "layers": 1},'
        '"vision_cfg": {"image_size": 224, "layers": 1, "width": 64, "patch_size": 32}}'
    )
    open_clip.add_model_config(config)
    model = open_clip.create_model(config.stem).eval()
    torch.save(model.state_dict(), tmp_path / "clip.pt")
    spec = ScorerSpec(model=config.stem, weights=str(tmp_path / "clip.pt"), preprocessing="cxr-repair")
    scorer, sentences = PublishedScorer(spec, torch.device("cpu")), split_priors(PRIORS[1:], RuleLabeller())
    image = Radiograph("a", np.full((60, 40), 200 << 8, np.uint16))
    pixels = _cxr_repair_transform(Image.new("L", (40, 60), 200))
    expected = model.encode_text(open_clip.tokenize([s.text for s in sentences]), normalize=True)
    expected = expected @ model.encode_image(pixels[None], normalize=True)[0]
    assert score(scorer, StudyImages(None, None, [image]), sentences) == pytest.approx(
        expected.tolist(), abs=1e-5
    )
    assert pixels[0, 112, [0, 112]].tolist() == pytest.approx(
        [-101.48761 / 83.43944, 98.51239 / 83.43944], abs=1e-4
    )


def test_a_scorer_without_weights_is_refused_rather_than_left_random(tmp_path):
    with pytest.raises(SuremedError, match="could not be loaded"):
        PublishedScorer(
            ScorerSpec(model="ViT-S-32-alt", weights=str(tmp_path / "absent.pt")), torch.device("cpu")
        )
