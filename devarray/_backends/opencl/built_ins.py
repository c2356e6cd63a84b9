"""Declaring OpenCL's built-in functions to PoCL, in place of its own header.

That header has 14,000 declarations, and reading them takes longer than compiling a small kernel.
A function here has every overload that a kernel could choose, so a call means the same.
"""

import re
from functools import cache

SKIP_HEADER = "-D_OPENCL_H_"  # the header's include guard

_FLOATS = ("float", "double")
_SIGNED = ("char", "short", "int", "long")
_INTEGERS = (*_SIGNED, *(f"u{name}" for name in _SIGNED))
_WORDS = ("int", "uint")
_LANES = ("", "2", "3", "4", "8", "16")
_CONST = "__attribute__((const))"
_OF_ONE = (
    "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor lgamma "
    "log log10 log1p log2 logb rint round sin sinh sqrt tan tanh tgamma trunc"
)


def _forms(*patterns: str, of: tuple[str, ...], lanes: tuple[str, ...] = _LANES) -> list[str]:
    """Spell out patterns, in which S is a scalar type, # a number of lanes and @ the name."""
    spelled = (p.replace("S", s).replace("#", n) for p in patterns for s in of for n in lanes)
    return list(dict.fromkeys(spelled))


def _atomics(parameters: str, of: tuple[str, ...]) -> list[str]:
    spaces = ("__global", "__local")
    return _forms(*(f"S @(volatile {space} S*, {parameters})" for space in spaces), of=of)


@cache
def _overloads() -> dict[str, list[str]]:
    families = {
        _OF_ONE: _forms(f"{_CONST} S# @(S#)", of=_FLOATS),
        "atan2 copysign fmod hypot nextafter pow remainder": _forms(
            f"{_CONST} S# @(S#, S#)", of=_FLOATS
        ),
        "fmax fmin": _forms(f"{_CONST} S# @(S#, S#)", f"{_CONST} S# @(S#, S)", of=_FLOATS),
        "fma": _forms(f"{_CONST} S# @(S#, S#, S#)", of=_FLOATS),
        "ldexp": _forms(f"{_CONST} S# @(S#, int#)", f"{_CONST} S# @(S#, int)", of=_FLOATS),
        "frexp": _forms("S# @(S#, __private int#*)", of=_FLOATS),
        "isfinite isinf isnan signbit": [
            *_forms(f"{_CONST} int# @(S#)", of=("float",)),
            *_forms(f"{_CONST} long# @(S#)", of=("double",), lanes=_LANES[1:]),
            f"{_CONST} int @(double)",
        ],
        "all any": _forms(f"{_CONST} int @(S#)", of=_SIGNED),
        "clz popcount": _forms(f"{_CONST} S# @(S#)", of=_INTEGERS),
        "mul_hi": _forms(f"{_CONST} S# @(S#, S#)", of=_INTEGERS),
        "atomic_add atomic_and atomic_max atomic_min atomic_or atomic_xor": _atomics("S", _WORDS),
        "atomic_xchg": _atomics("S", (*_WORDS, "float")),
        "atomic_cmpxchg": _atomics("S, S", _WORDS),
        "atom_add": _atomics("S", (*_WORDS, "long", "ulong")),
        "atom_cmpxchg": _atomics("S, S", (*_WORDS, "long", "ulong")),
        "get_group_id get_local_id get_num_groups": [f"{_CONST} size_t @(uint)"],
        "barrier": ["__attribute__((convergent)) void @(cl_mem_fence_flags)"],
    }
    overloads = {
        name: [form.replace("@", name) for form in forms]
        for names, forms in families.items()
        for name in names.split()
    }
    conversions = (f"{_CONST} {to}# convert_{to}#(S#)" for to in _FLOATS)
    # Kernels paste these names together.
    return overloads | {"convert_": _forms(*conversions, of=(*_INTEGERS, *_FLOATS))}


def declarations_for(source: str) -> str:
    """Return the declarations of the functions here that a source names."""
    words = set(re.findall(r"\w+", source))
    named = (forms for name, forms in _overloads().items() if name in words)
    lines = (f"__attribute__((overloadable)) {form};\n" for forms in named for form in forms)
    return f"{''.join(lines)}#line 1\n"
