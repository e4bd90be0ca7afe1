import datetime

import pytest
import torch
from transformers import BertConfig, BertModel, BertTokenizer

from suremed.domain.errors import InputError
from suremed.domain.vocabulary import FINDINGS, Finding, Status
from suremed.reports.chexbert import CheXbert
from suremed.reports.labeller import label_report, load_labeller

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "no", "small", "effusion", "heart", "."]
WIDTH = 16


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    BertTokenizer(vocab={word: index for index, word in enumerate(WORDS)}).save_pretrained(folder)
    BertConfig(
        vocab_size=len(WORDS),
        hidden_size=WIDTH,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=WIDTH,
        initializer_range=0.5,
    ).save_pretrained(folder)
    return folder


@pytest.fixture
def weights(base):
    torch.manual_seed(0)
    bert = BertModel(BertConfig.from_pretrained(base))
    state = {f"module.bert.{key}": tensor for key, tensor in bert.state_dict().items()}
    for head, classes in enumerate([4] * 13 + [2]):
        state[f"module.linear_heads.{head}.weight"] = torch.randn(classes, WIDTH)
        state[f"module.linear_heads.{head}.bias"] = torch.zeros(classes)
    return state


@pytest.fixture
def load(base, tmp_path):
    def save_and_load(state, **extra):
        torch.save({"epoch": 3, "model_state_dict": state, **extra}, tmp_path / "chexbert.pth")
        return CheXbert.load(tmp_path / "chexbert.pth", base)

    return save_and_load


def test_heads_and_classes_are_in_the_published_order(weights, load):
    for head, index in enumerate([0, 1, 0, 0, 3, 0, 0, 0, 2, 0, 0, 0, 1]):
        weights[f"module.linear_heads.{head}.bias"][index] = 1e4
    assert label_report("Small effusion.", load(weights)).labels == {
        Finding.CARDIOMEGALY: Status.POSITIVE,
        Finding.EDEMA: Status.UNCERTAIN,
        Finding.PNEUMOTHORAX: Status.NEGATIVE,
        Finding.SUPPORT_DEVICES: Status.POSITIVE,
    }


def test_heads_read_the_hidden_state_of_cls(weights, load):
    model = load(weights)
    ids = torch.tensor([[WORDS.index(word) for word in ("[CLS]", "no", "effusion", ".", "[SEP]")]])
    expected = model.bert(ids).last_hidden_state[0, 0] @ weights["module.linear_heads.9.weight"].T
    torch.testing.assert_close(model(["No effusion."])[0, FINDINGS.index(Finding.PLEURAL_EFFUSION)], expected)


def test_labels_do_not_depend_on_the_batch(weights, load):
    model = load(weights)
    sentences = ["No effusion.", "small heart " * 400, *["Small\n effusion."] * 40]
    assert model.label(sentences) == [model.label([sentence])[0] for sentence in sentences]
    assert model.label([]) == []


def test_position_ids_of_older_releases_are_accepted(weights, load):
    older = weights | {"module.bert.embeddings.position_ids": torch.arange(512)[None]}
    assert load(older).label(["No effusion."]) == load(weights).label(["No effusion."])


def test_loading_is_strict(weights, load):
    with pytest.raises(InputError, match=r"Unexpected key.*extra"):
        load(weights | {"module.extra": torch.zeros(1)})
    del weights["module.linear_heads.4.bias"]
    with pytest.raises(InputError, match=r"Missing key.*linear_heads\.4\.bias"):
        load(weights)


def test_pickled_objects_are_refused(weights, load):
    with pytest.raises(InputError, match="only tensors"):
        load(weights, saved=datetime.date(2020, 1, 1))


def test_a_missing_or_foreign_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.pth: No such file"):
        load_labeller(f"chexbert:{tmp_path / 'absent.pth'}")
    (tmp_path / "notes.pth").write_text("not a checkpoint")
    with pytest.raises(InputError, match=r"notes\.pth"):
        load_labeller(f"chexbert:{tmp_path / 'notes.pth'}")


def test_an_untrained_labeller_fails_the_self_test(weights, load, monkeypatch):
    untrained = load(weights)
    monkeypatch.setattr(CheXbert, "load", lambda path: untrained)
    with pytest.warns(UserWarning, match="fails its self-test"):
        load_labeller("chexbert:untrained.pth")
