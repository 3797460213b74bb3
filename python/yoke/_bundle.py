"""The files that the wheel brings, and the functions of api/cl_yoke.h."""

import ctypes
import os
from pathlib import Path
from typing import Any

PREFIX = Path(__file__).resolve().parent / "bundle"
COMMAND = PREFIX / "bin/yoke"

_RECEIVER = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p)
_DEVICE_NOT_FOUND = -1

# Under the `yoke run` of another installation, that one does the work.
_path = os.environ.get("OPENCL_LAYER_YOKE_LIBRARY", "")
_path = _path if _path.endswith("/libyoke.so") else str(PREFIX / "lib/libyoke.so")
_find = ctypes.CDLL(_path).clGetExtensionFunctionAddress
_find.restype = ctypes.c_void_p


def _call(name: str, *arguments: Any) -> None:
    function = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, *map(type, arguments))(_find(name.encode()))
    status = function(None, *arguments)
    if status == _DEVICE_NOT_FOUND:
        raise RuntimeError("Yoke has no device; `yoke info` says why")
    if status:
        raise RuntimeError(f"{name} failed with the OpenCL error {status}")


def fetch(name: str, *arguments: Any) -> bytes:
    """The text that an extension function gives to its callback."""
    texts: list[bytes] = []
    receiver = _RECEIVER(lambda text, size, _: texts.append(ctypes.string_at(text, size)))
    _call(name, *arguments, receiver, ctypes.c_void_p())
    return texts[0]


def _prepend(variable: str, path: Path) -> None:
    others = [each for each in os.environ.get(variable, "").split(":") if each and each != str(path)]
    os.environ[variable] = ":".join([str(path), *others])


def activate() -> None:
    """Makes Yoke the only OpenCL platform of this process and its children, as `yoke run` does.

    This is for packages that use the system's ICD loader or bring their own. Loaders look for platforms once, so call
    it before the first use of OpenCL.
    """
    # The .icd file names the library with no folder. This process has it loaded, and its children have to search.
    library = Path(_path)
    os.environ["OCL_ICD_VENDORS"] = f"{library.parent}/yoke/vendors/"
    os.environ.pop("OCL_ICD_FILENAMES", None)
    _prepend("LD_LIBRARY_PATH", library.parent)
    os.environ["OPENCL_LAYER_YOKE_LIBRARY"] = _path
    _prepend("OPENCL_LAYERS", library.parent / "yoke/layer.so")
    try:
        ctypes.CDLL("libOpenCL.so.1")
    except OSError:
        ctypes.CDLL(str(PREFIX / "lib/yoke/libOpenCL.so.1"))


_call("clStartReportYOKE")
