"""The Python array API standard on CPU, OpenCL and CUDA."""

__version__ = "0.1.0"
