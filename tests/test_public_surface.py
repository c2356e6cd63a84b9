"""Public names and signatures are a promise, so any change to them must be deliberate.

After adding a name or an optional argument, run `python -m tests.test_public_surface`. The diff of
`public_surface.txt` should hold only additions.
"""

import importlib
import inspect
import pkgutil
import sys
from pathlib import Path

import devarray as xp

PINNED = Path(__file__).with_name("public_surface.txt")
MODULES = ["devarray"] + [
    f"devarray.{module.name}"
    for module in pkgutil.iter_modules(xp.__path__)
    if not module.name.startswith("_") and module.name != "numpy"  # whose surface is NumPy's
]


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def describe(name, value):
    yield name + (signature(value) if inspect.isfunction(value) or inspect.ismethod(value) else "")
    if not inspect.isclass(value):
        return
    if hasattr(value, "_fields"):
        yield from (f"{name}[{n}] is {field}" for n, field in enumerate(value._fields))
        return
    for member in dir(value):
        own = getattr(value, member)
        is_ours = inspect.isfunction(own) and own.__module__.startswith("devarray")
        is_ours &= not member.startswith("__annotate")  # which Python adds, from 3.14
        if not member.startswith("_") or (member.endswith("__") and is_ours):
            yield from describe(f"{name}.{member}", own)


def returned_objects():
    """What functions return, whose attributes are public too."""
    x = xp.asarray([[2.0]], device="cpu")
    with xp.profile() as profile:
        x + x
    results = [xp.unique_all(x), xp.unique_counts(x), xp.unique_inverse(x), xp.sort_by_key(x, x)]
    results += [f(x) for f in (xp.linalg.eig, xp.linalg.eigh, xp.linalg.qr, xp.linalg.svd)]
    results += [xp.linalg.slogdet(x), xp.top_k(x, 1), xp.memory.stats("cpu"), profile.kernels[0]]
    for result in results:
        yield f"returned {result._fields}"
    for made in (profile, xp.__array_namespace_info__(), xp.finfo(x), xp.iinfo(xp.int8)):
        for member in dir(made):
            if not member.startswith("_"):
                yield from describe(
                    f"returned {type(made).__name__}.{member}", getattr(made, member)
                )


def surface():
    lines = set(returned_objects())
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            lines.update(describe(f"{module.__name__}.{name}", getattr(module, name)))
    return sorted(lines)


def test_the_surface_is_the_pinned_one():
    assert surface() == PINNED.read_text().splitlines()


def test_nothing_is_public_by_accident():
    for module in map(importlib.import_module, MODULES):
        visible = {name for name in vars(module) if not name.startswith("_")}
        submodules = {name for name in visible if f"{module.__name__}.{name}" in sys.modules}
        assert visible - submodules <= set(module.__all__), module.__name__


if __name__ == "__main__":
    PINNED.write_text("\n".join(surface()) + "\n")
