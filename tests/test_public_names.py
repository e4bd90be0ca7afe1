"""What programs written against release 0.1 import."""

import suremed
from suremed.reports.checks import check_report
from suremed.reports.edits import sentence_edits
from suremed.reports.labeller import label_report


def test_the_report_functions_are_where_they_were():
    assert label_report("Possible edema.").labels == {"Edema": "uncertain"}
    edit = sentence_edits("Left effusion.", "Right effusion.")[0].model_dump()
    assert (edit["kind"], edit["concepts"]) == ("side", ["Pleural Effusion"])
    assert "different sides" in check_report("Left effusion.", "Right effusion.")[0].message


def test_every_public_name_can_be_had():
    assert [getattr(suremed, name).__name__ for name in suremed.__all__] == suremed.__all__
