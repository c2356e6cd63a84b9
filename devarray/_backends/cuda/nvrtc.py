"""Compiling with NVRTC directly, because CuPy's own route always flushes subnormals to zero."""

from typing import Any

_OPTIONS = (
    "--std=c++17",
    "--disable-warnings",
    "--fmad=false",  # results must not depend on what is fused; kernels that want fma() call it
    "--ftz=false",
    "--prec-div=true",
    "--prec-sqrt=true",
)


def supported_architectures(nvrtc: Any) -> tuple[int, ...]:
    return tuple(nvrtc.getSupportedArchs())


def choose_target(nvrtc: Any, capability: int) -> str:
    """Return the target for a compute capability such as 90.

    A GPU that is newer than NVRTC gets PTX, which its driver compiles the rest of the way.
    """
    known = supported_architectures(nvrtc)
    if capability in known:
        return f"sm_{capability}"
    if capability < min(known):
        raise RuntimeError(
            f"this GPU has compute capability {capability / 10}, and the installed CUDA needs "
            f'{min(known) / 10}; "devarray[cuda12]" supports older GPUs than "devarray[cuda13]"'
        )
    return f"compute_{max(older for older in known if older < capability)}"


def identity(nvrtc: Any, target: str) -> str:
    return repr((nvrtc.getVersion(), target, _OPTIONS))


def compile_source(nvrtc: Any, source: str, target: str) -> bytes:
    """Return machine code for a target such as `sm_90`, or PTX for one such as `compute_90`."""
    program = nvrtc.createProgram(source, "devarray.cu", [], [])
    try:
        nvrtc.compileProgram(program, [f"--gpu-architecture={target}", *_OPTIONS])
        return bytes((nvrtc.getCUBIN if target.startswith("sm_") else nvrtc.getPTX)(program))
    except nvrtc.NVRTCError as error:
        log = nvrtc.getProgramLog(program)
        raise RuntimeError(f"NVRTC cannot compile a kernel for {target}: {error}\n{log}") from None
    finally:
        nvrtc.destroyProgram(program)
