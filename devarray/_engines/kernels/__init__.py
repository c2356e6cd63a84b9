"""The primitives as kernels, from one source for OpenCL and CUDA."""
