import cupy

from .library import Library


class CuPy(Library):
    def download(self, array):
        return cupy.asnumpy(array)

    def wait(self, result):
        cupy.cuda.Device().synchronize()


LIBRARY = CuPy("CuPy", cupy, cupy.__version__, "CUDA")
