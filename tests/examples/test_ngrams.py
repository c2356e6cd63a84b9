import re
import runpy
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

SCRIPT = Path(__file__).parents[2] / "examples" / "ngrams.py"


@pytest.fixture
def ngrams(monkeypatch, capsys):
    """Run the example as a script, and return what it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["ngrams.py", *map(str, arguments)])
        runpy.run_path(str(SCRIPT), run_name="__main__")
        return capsys.readouterr().out

    return run


def ranking(output):
    return [(int(n), shown) for n, shown in re.findall(r"^ +(\d+)  (['\"].*)$", output, re.M)]


def test_the_commonest_ngrams_of_the_joined_files(ngrams, device, tmp_path):
    text = np.random.default_rng(0).choice(np.array([0x1B, 0xFF], np.uint8), 5000).tobytes()
    paths = [tmp_path / name for name in ("first", "empty", "second")]
    for path, part in zip(paths, (text[:3], b"", text[3:]), strict=True):
        path.write_bytes(part)
    counts = Counter(text[start : start + 8] for start in range(len(text) - 7))
    commonest = sorted(counts, key=lambda ngram: (-counts[ngram], ngram))[:6]
    output = ngrams(*paths, "--device", device, "--top", 6)
    assert ranking(output) == [(counts[ngram], repr(ngram)[1:]) for ngram in commonest]
    assert output.replace("\n", "").isprintable()
    assert f"{len(counts)} distinct" in output


def test_fewer_ngrams_than_asked_for(ngrams, tmp_path):
    (tmp_path / "one").write_bytes(b"devarray")
    assert ranking(ngrams(tmp_path / "one", "--device", "cpu")) == [(1, "'devarray'")]


def test_the_default_text_is_ten_megabytes():
    sources = runpy.run_path(str(SCRIPT))["standard_library_sources"]()
    assert sum(path.stat().st_size for path in sources) >= 10_000_000


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "cannot read absent: No such file"),
        (["."], "cannot read ."),
        (["empty"], "the input has 0 bytes"),
        (["short"], "the input has 7 bytes"),
        (["--top", "0"], "'0' is not a positive integer"),
        (["--top", "many"], "'many' is not a positive integer"),
        (["--device", "abacus"], "The devices present are cpu"),
    ],
)
def test_bad_input_is_explained(ngrams, arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("empty").touch()
    Path("short").write_bytes(b"1234567")
    with pytest.raises(SystemExit, match="2"):
        ngrams("--device", "cpu", *arguments)
    assert message in capsys.readouterr().err
