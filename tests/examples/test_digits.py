import runpy
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "examples" / "digits.py"


def test_predictions_on_the_device_match_numpys(main_device, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["digits.py", "--device", str(main_device)])
    runpy.run_path(str(SCRIPT), run_name="__main__")
    accuracy, agreement = capsys.readouterr().out.splitlines()
    assert accuracy.startswith(f"accuracy on {main_device}: 9")
    assert agreement == "450 of 450 predictions match NumPy's"
