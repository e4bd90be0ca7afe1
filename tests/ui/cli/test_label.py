import json
import subprocess
import sys

from ui.cli.main import main


def test_one_line_per_file_and_a_bad_file_does_not_stop_the_rest(tmp_path, capsys):
    report, empty = tmp_path / "r.txt", tmp_path / "empty.txt"
    report.write_text("Date: 01/02/2024\nHISTORY: Pneumonia?\nFINDINGS: No pneumothorax.")
    empty.touch()
    assert main(["label", str(empty), str(report), "--json"]) == 2
    out, err = capsys.readouterr()
    assert [json.loads(line) for line in out.splitlines()] == [
        {"file": str(empty), "error": f"{empty}: the report is empty"},
        {
            "file": str(report),
            "labels": {"Pneumothorax": "negative", "No Finding": "positive"},
            "sentences": [{"text": "No pneumothorax.", "labels": {"Pneumothorax": "negative"}}],
        },
    ]
    assert "empty.txt" in err


def test_table(tmp_path, capsys):
    (tmp_path / "r.txt").write_text("Possible edema.")
    assert main(["label", str(tmp_path / "r.txt")]) == 0
    assert capsys.readouterr().out.splitlines()[1].split() == ["uncertain", "Edema"]


def test_labelling_does_not_import_torch(tmp_path):
    (tmp_path / "r.txt").write_text("Edema.")
    program = (
        "import sys; from ui.cli.main import main; sys.exit(main(sys.argv[1:]) or 'torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, "label", tmp_path / "r.txt"]).returncode == 0
