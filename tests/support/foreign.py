"""Other libraries' GPU arrays, as far as devarray can tell."""


class ByDlpack:
    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


class ByOldDlpack:
    def __init__(self, x):
        self.__dlpack__ = lambda stream=None: x.__dlpack__(stream=stream)
        self.__dlpack_device__ = x.__dlpack_device__


class ByInterface:
    def __init__(self, x, **changes):
        self._owner, self.__cuda_array_interface__ = x, x.__cuda_array_interface__ | changes
