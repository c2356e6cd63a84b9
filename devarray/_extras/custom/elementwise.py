"""`ElementwiseKernel`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from devarray._array import DeviceArray, wrap_result
from devarray._array.device_dtypes import device_dtype, nearest_dtype
from devarray._core.memory.layout import Shape
from devarray._core.memory.view import View
from devarray._core.ops.dtypes import DType, as_dtype
from devarray._dispatch import compute
from devarray._dispatch.checks import as_count, broadcast_shape, check_shape, require_writable
from devarray._dispatch.operands import SCALARS, as_array, promote
from devarray._engines.kernels.custom.texts import ElementwiseText, Parameter
from devarray._extras.custom import checks
from devarray._runtime.device import Device
from devarray._runtime.streams import Stream

_MOST_PLANS = 256
_DEFINE = re.compile(r"\s*(?:-D|--define-macro=?)\s*([^=]*)(?:=(.*))?", re.DOTALL)
_CLASS = "ElementwiseKernel"
_KEYWORDS = frozenset(
    "auto bool break case char const continue default do double else enum extern false float for "
    "goto if inline int long register return short signed sizeof static struct switch true typedef "
    "union unsigned void volatile while and or not xor".split()
)


@dataclass(slots=True)
class _Plan:
    """What is known of the calls whose arguments have the same dtypes and layouts."""

    dtypes: list[DType]  # of every parameter
    shape: Shape  # of the loop
    launch: Callable[[Sequence[Any]], None] | None = None  # for a call in which nothing overlaps


class ElementwiseKernel:
    """Statements in CUDA C++ that run for each element of broadcast arrays, on OpenCL or CUDA.

    It is CuPy's class of this name, for the [subset](kernels.md#the-language) that both can run.
    A call compiles it for its arguments' dtypes, and the result is cached on disk.

    Args:
        in_params: The inputs, as in `"T x, raw float32 table, int32 n"`. A type is a dtype's name,
            or one letter that stands for whichever is passed. A `raw` array is not broadcast, and
            is indexed as if flat.
        out_params: The outputs, in the same form.
        operation: The statements. `i` is the element's row-major position, of `_ind.size()`.
        name: What errors and profiles call it.
        reduce_dims: Whether `_ind.get()` may merge axes. False gives one coordinate for each.
        preamble: Functions, types, constants and macros.
        no_return: Return None from a call.
        return_tuple: Return a tuple even of one output.
        loop_prep: Statements that come before `operation`, for each element.
        after_loop: Statements that come after it.
        options: NVRTC's. Those such as `"-DN=4"` define macros, and the rest have no effect.
    """

    def __init__(
        self,
        in_params: str,
        out_params: str,
        operation: str,
        name: str | None = None,
        reduce_dims: bool = True,
        preamble: str = "",
        no_return: bool = False,
        return_tuple: bool = False,
        *,
        loop_prep: str = "",
        after_loop: str = "",
        options: Sequence[str] = (),
    ) -> None:
        name = "kernel" if name is None else name
        checks.require_identifier(_CLASS, "name", name)
        checks.require_text(_CLASS, in_params=in_params, out_params=out_params, operation=operation)
        checks.require_text(_CLASS, preamble=preamble, loop_prep=loop_prep, after_loop=after_loop)
        if isinstance(reduce_dims, str):
            raise TypeError(f"{_CLASS}: reduce_dims must be a bool; give preamble= by keyword")
        if not isinstance(options, (tuple, list)) or not all(isinstance(o, str) for o in options):
            raise TypeError(f"{_CLASS}: options is {options!r}, but must be a tuple of str")
        self._options = tuple(options)
        defines = "".join(map(_definition, options))
        texts = (defines, preamble, loop_prep, operation, after_loop)
        self._text = _text(name, in_params, out_params, texts, bool(reduce_dims))
        self._names = [parameter.name for parameter in self._text.parameters]
        self._inputs = sum(not parameter.is_output for parameter in self._text.parameters)
        self._no_return, self._return_tuple = no_return, return_tuple
        self._plans: dict[object, _Plan] = {}
        self._lists = in_params, out_params

    @property
    def name(self) -> str:
        """What errors and profiles call it."""
        return self._text.name

    def __repr__(self) -> str:
        inputs, outputs = (" ".join(text.split()) for text in self._lists)
        return f"<{_CLASS} {self.name}({inputs}) -> ({outputs})>"

    def __reduce__(self) -> tuple[Any, ...]:
        text = self._text
        make = partial(
            type(self), loop_prep=text.before, after_loop=text.after, options=self._options
        )
        rest = (text.merges_axes, text.preamble, self._no_return, self._return_tuple)
        return make, (*self._lists, text.operation, text.name, *rest)

    def __call__(
        self,
        *args: Any,
        out: DeviceArray | Sequence[DeviceArray] | None = None,
        size: int | None = None,
        stream: Stream | None = None,
        block_size: int | None = None,
    ) -> Any:
        """Queue the kernel, and return its output, or a tuple if there are several.

        Args:
            *args: The inputs, which are arrays or numbers, and then either all outputs or none.
            out: The outputs, in place of those in `args`. If there are neither, they are made.
            size: How many elements there are, where every array is `raw`.
            stream: The stream to use in place of the current one.
            block_size: CuPy's tuning hint. No result depends on it, and it is only checked.

        Raises:
            CompileError: If the text is wrong. It shows the line.
        """
        name, names, inputs = self._text.name, self._names, self._inputs
        given = args if out is None and len(args) == inputs else self._with_outputs(args, out)
        device = checks.device_of(name, names, given)
        if block_size is not None and as_count(name, "block_size", block_size) == 0:
            raise ValueError(f"{name}: block_size must be at least 1")
        if stream is not None:
            if not isinstance(stream, Stream) or stream.device is not device:
                raise TypeError(f"{name}: stream is {stream!r}, but must be a Stream of {device}")
            with stream:
                return self(*given, size=size)
        size = None if size is None else as_count(name, "size", size)
        arguments = [a._view if isinstance(a, DeviceArray) else a for a in given]
        forms = [
            (a.dtype, a.shape, a.strides) if isinstance(a, View) else type(a) for a in arguments
        ]
        if (plan := self._plans.get(key := (device, size, *forms))) is None:
            if not all(isinstance(value, (DeviceArray, *SCALARS)) for value in given):
                return self(*self._uploaded(device, given), size=size)
            if len(self._plans) >= _MOST_PLANS:
                self._plans.clear()
            plan = self._plans[key] = _Plan(self._dtypes(device, given), self._shape(given, size))
        for n in range(inputs):
            if not isinstance(arguments[n], View):
                arguments[n] = checks.scalar_for(name, names[n], arguments[n], plan.dtypes[n])
        outputs, may_overlap = list(given[inputs:]), False
        for n in range(inputs, len(given)):
            require_writable(f"{name}: {names[n]}", given[n])
            for view in arguments[:inputs]:
                may_overlap |= isinstance(view, View) and view.may_overlap(arguments[n])
        for dtype in plan.dtypes[len(given) :]:
            shape = plan.shape if plan.launch else check_shape(name, plan.shape, dtype)
            arguments.append(device._context.empty(shape, dtype))
            outputs.append(wrap_result(device, arguments[-1]))
        if plan.launch and not may_overlap:
            plan.launch(arguments)
        elif 0 not in plan.shape:
            self._run(device, plan, arguments, may_overlap)
        if self._no_return:
            return None
        return outputs[0] if len(outputs) == 1 and not self._return_tuple else tuple(outputs)

    def _with_outputs(self, args: tuple[Any, ...], out: Any) -> list[Any]:
        name, inputs, total = self.name, self._inputs, len(self._names)
        given = list(args)
        if out is not None:
            if len(args) > inputs:
                raise TypeError(f"{name}: outputs are given both after the inputs and as out=")
            given += out if isinstance(out, (tuple, list)) else [out]
        if len(given) not in (inputs, total) or len(args) < inputs:
            raise TypeError(
                f"{name}: it takes {inputs} inputs ({', '.join(self._names[:inputs])}), and then "
                f"all {total - inputs} outputs or none, but was given {len(given)} arguments"
            )
        for n in range(inputs, len(given)):
            if not isinstance(given[n], DeviceArray):
                kind = type(given[n]).__name__
                raise TypeError(f"{name}: output {self._names[n]} is a {kind}, not a DeviceArray")
        return given

    def _uploaded(self, device: Device, given: Sequence[Any]) -> list[Any]:
        return [
            value if isinstance(value, SCALARS) else as_array(self.name, value, device, name)
            for name, value in zip(self._names, given, strict=False)
        ]

    def _dtypes(self, device: Device, given: Sequence[Any]) -> list[DType]:
        """Arrays decide the placeholders. Failing those NumPy's scalars do, and then Python's."""
        name, parameters = self.name, self._text.parameters
        chosen: dict[str, tuple[DType, str]] = {}
        for parameter, value in zip(parameters, given, strict=False):
            if isinstance(value, DeviceArray):
                wanted, like = parameter.type, ""
                if isinstance(wanted, str):
                    wanted, like = chosen.setdefault(wanted, (value.dtype, parameter.name))
                if value.dtype != wanted:
                    why = f", as {like} is, since both are {parameter.type}" if like else ""
                    raise TypeError(
                        f"{name}: {parameter.name} has dtype {value.dtype}, but must be {wanted}"
                        f"{why}; convert with astype()"
                    )
        dtypes = []
        for parameter in parameters:
            if not isinstance(letter := parameter.type, str):
                dtypes.append(device_dtype(name, device, letter))
                continue
            if letter not in chosen:
                chosen[letter] = nearest_dtype(device, self._of_scalars(letter, given)), ""
            dtypes.append(chosen[letter][0])
        return dtypes

    def _of_scalars(self, letter: str, given: Sequence[Any]) -> DType:
        pairs = zip(self._text.parameters, given, strict=False)
        scalars = [value for p, value in pairs if isinstance(p.type, str) and p.type == letter]
        if not scalars:
            raise TypeError(f"{self.name}: no argument decides the type {letter}; pass the outputs")
        return promote(self.name, None, *scalars)

    def _shape(self, given: Sequence[Any], size: int | None) -> Shape:
        name, parameters = self.name, self._text.parameters
        pairs = zip(parameters, given, strict=False)
        arrays = [(p, a.shape) for p, a in pairs if isinstance(a, DeviceArray) and not p.is_raw]
        if size is not None:
            if arrays:
                raise ValueError(
                    f"{name}: size= is for calls whose arrays are all raw, and {arrays[0][0].name} "
                    "is not"
                )
            return check_shape(name, (size,), np.dtype("uint8"))
        if not arrays:
            raise ValueError(f"{name}: every argument is raw or a number, so give size=")
        if any(parameter.is_raw for parameter in parameters[len(given) :]):
            raise ValueError(f"{name}: a raw output has no known shape, so pass the outputs")
        shape = broadcast_shape(name, *[own for _, own in arrays])
        for parameter, own in arrays:
            if parameter.is_output and own != shape:
                raise ValueError(f"{name}: {parameter.name} has shape {own}, but must be {shape}")
        return shape

    def _run(self, device: Device, plan: _Plan, arguments: list[Any], may_overlap: bool) -> None:
        """Broadcast, make raw arrays dense, and copy the inputs that a write could change."""
        from devarray._engines.kernels.custom import elementwise

        pairs = list(zip(self._text.parameters, arguments, strict=True))
        outputs = pairs[self._inputs :] if may_overlap else []
        prepared, is_direct = [], not may_overlap
        for parameter, value in pairs:
            if isinstance(value, View):
                is_raw = parameter.is_raw
                if not parameter.is_output and any(
                    value.may_overlap(output)
                    and not (is_raw == other.is_raw and value.same_elements(output))
                    for other, output in outputs
                ):
                    value = compute.copied(device, value)
                if not is_raw:
                    value = value.broadcast_to(plan.shape)
                elif not value.contiguous:
                    value, is_direct = compute.contiguous(device, value), False
            prepared.append(value)
        compiler = checks.compiler_of(device)
        launch = elementwise.plan(compiler, self._text, plan.shape, prepared, may_overlap)
        launch(prepared)
        if is_direct:
            plan.launch = launch
        for n in range(self._inputs, len(pairs)):
            if prepared[n] is not arguments[n]:
                compute.assign(device, arguments[n], prepared[n])


def _definition(option: str) -> str:
    """Return the line that has an option's effect, if it has one."""
    match = _DEFINE.fullmatch(option)
    return f"#define {match[1]} {'1' if match[2] is None else match[2]}\n" if match else ""


@lru_cache(maxsize=256)  # programs often make one kernel afresh for each call
def _text(
    name: str, inputs: str, outputs: str, texts: tuple[str, str, str, str, str], merges_axes: bool
) -> ElementwiseText:
    parameters = (*_parameters(inputs, is_output=False), *_parameters(outputs, is_output=True))
    _require_distinct(parameters)
    return ElementwiseText(name, parameters, *texts, merges_axes)


def _parameters(text: str, is_output: bool) -> tuple[Parameter, ...]:
    parameters = []
    for declaration in text.split(",") if text.strip() else ():
        words = declaration.split()
        if len(words) < 2 or words[:-2] not in ([], ["raw"]):
            raise ValueError(
                f"{_CLASS}: {declaration.strip()!r} is not a parameter, such as 'float32 x' or "
                "'raw T y'"
            )
        type, name = words[-2:]
        checks.require_identifier(_CLASS, "a parameter's name", name)
        if name in ("i", "_ind") or name in _KEYWORDS:
            why = "a word of C" if name in _KEYWORDS else "the index"
            raise ValueError(f"{_CLASS}: a parameter cannot be named {name!r}, which is {why}")
        if len(type) == 1:
            checks.require_identifier(_CLASS, f"the type of {name}", type)
        dtype = type if len(type) == 1 else as_dtype(f"{_CLASS}: {name}", type)
        parameters.append(Parameter(name, dtype, len(words) == 3, is_output))
    return tuple(parameters)


def _require_distinct(parameters: Sequence[Parameter]) -> None:
    seen = {parameter.type for parameter in parameters if isinstance(parameter.type, str)}
    if "i" in seen:
        raise ValueError(f"{_CLASS}: a type cannot be named 'i', which is the index")
    for parameter in parameters:
        if parameter.name in seen:
            raise ValueError(f"{_CLASS}: the name {parameter.name!r} is used twice")
        seen.add(parameter.name)
