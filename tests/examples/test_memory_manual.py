import re

import devarray as xp
from tests.support.memory import ROOT


def test_the_snippets_run_in_order(device):
    page = (ROOT / "docs" / "memory.md").read_text()
    imports, *snippets = re.findall(r"```python\n(.*?)```", page, re.S)
    names = {}
    exec(imports, names)
    assert names["device"] is xp.Device("auto")
    names["device"] = device
    for snippet in snippets:
        exec(snippet, names)
    assert names["host"].tolist() == [10, 1, 20, 3, 30, 5]
