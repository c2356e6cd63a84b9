"""Every Python snippet in the README and the manual runs. A page's snippets share their names."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.configurations import without_absent_cuda

ROOT = Path(__file__).parent.parent
SNIPPET = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_snippets_run(page, tmp_path):
    snippets = SNIPPET.findall(page.read_text())
    assert len(snippets) == page.read_text().count("```python")
    script = tmp_path / "snippets.py"
    script.write_text("\n".join(snippets))
    command, environment = [sys.executable, script], os.environ | without_absent_cuda()
    child = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert child.returncode == 0, child.stderr
