"""`make lint` checks the layers. This checks the modules within them."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import devarray

ROOT = Path(devarray.__file__).parent.parent


def imported_by_name(module, modules):
    """Return what its calls of `import_module` may load, which grimp does not see."""
    path = ROOT.joinpath(*module.split("."))
    text = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_text("utf-8")
    names = re.findall(r'import_module\(\s*f?"(devarray[^"]*)"', text)
    patterns = [re.sub(r"\{.*?\}", r"\\w+", name) for name in names]
    return {other for pattern in patterns for other in modules if re.fullmatch(pattern, other)}


def test_no_import_cycle_even_inside_functions_or_for_types():
    graph = grimp.build_graph("devarray", cache_dir=None)
    modules = graph.modules
    imports = {
        module: graph.find_modules_directly_imported_by(module) | imported_by_name(module, modules)
        for module in modules
    }
    assert "devarray._backends.opencl" in imports["devarray._runtime.device"]
    order = list(TopologicalSorter(imports).static_order())  # raises, naming a cycle
    assert order.index("devarray._array.array") < order.index("devarray._api.elementwise")
