"""A stand-in for the part of CuPy that the CUDA back end calls. It simulates; it is not a GPU.

`cupy` holds exactly the names that the back end may use. A test compares each of them with the
installed CuPy.
"""

from types import SimpleNamespace

from tests.support.cupy_double import kernels, runtime


def _namespace(module, names, **others):
    return SimpleNamespace(**{name: getattr(module, name) for name in names.split()}, **others)


cupy = SimpleNamespace(
    cuda=_namespace(
        runtime,
        "Device Event MemoryPointer Stream UnownedMemory get_elapsed_time using_allocator",
        Module=kernels.Module,
        nvrtc=_namespace(
            kernels,
            "NVRTCError compileProgram createProgram destroyProgram getCUBIN getProgramLog "
            "getSupportedArchs getVersion",
        ),
        runtime=_namespace(
            runtime,
            "CUDARuntimeError driverGetVersion free freeHost getDeviceCount getDeviceProperties "
            "hostAlloc malloc mallocManaged memcpyAsync",
            hostAllocMapped=runtime.HOST_ALLOC_MAPPED,
            hostAllocPortable=runtime.HOST_ALLOC_PORTABLE,
            memcpyDefault=runtime.MEMCPY_DEFAULT,
            is_hip=False,
        ),
    ),
)
