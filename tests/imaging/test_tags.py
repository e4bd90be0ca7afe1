import pytest

from suremed.domain.vocabulary import View
from suremed.imaging.tags import normalise_view

SPELLINGS = {
    View.PA: ["PA", " pa ", "P.A.", "postero-anterior", "Posteroanterior", "PA LLD", "PA_RLD", "CHEST PA"],
    View.AP: ["AP", "AP AXIAL", "AP LLD", "AP Supine", "antero-posterior", "AP left lateral decubitus"],
    View.LATERAL: ["LATERAL", "LL", "RL", "Lat", "ＬＬ", "ll.", "XTABLE LATERAL", "SWIMMERS", "left lateral"],
    None: [
        None,
        "",
        "LAO",
        "RAO",
        "LPO",
        "LLD",
        "frontal",
        "PA and LAT",
        "AP/PA",
        "lateral decubitus",
        "APICAL",
    ],
}


@pytest.mark.parametrize(("view", "tag"), [(view, tag) for view, tags in SPELLINGS.items() for tag in tags])
def test_spellings(view, tag):
    assert normalise_view(tag) is view
