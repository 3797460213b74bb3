"""Builds Yoke with CMake, in build/, and puts the bundle into the wheel."""

import os
import platform
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LARGEST_WHEEL = 100_000_000  # What PyPI takes.


class BundleHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("Yoke cannot be installed as editable; install the wheel that `./run wheel` makes")
        build = Path(os.environ.get("WHEEL_BUILD_FOLDER") or Path(self.root, "build"))
        if not (build / "build.ninja").exists():
            compilers = {"CC": "gcc", "CXX": "clang++-22"}
            subprocess.run(["cmake", "-S", self.root, "-B", build, "-GNinja"], env=compilers | os.environ, check=True)
        subprocess.run(["cmake", "--build", build, "--target", "yoke_cli", "yoke-demo"], check=True)
        self.stage = tempfile.TemporaryDirectory(prefix="yoke-wheel-")
        subprocess.run([Path(self.root, "cmake/wheel.sh"), build, self.stage.name], check=True)
        build_data["force_include"][f"{self.stage.name}/yoke"] = "yoke/bundle"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-manylinux_{platform.libc_ver()[1].replace('.', '_')}_{platform.machine()}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.stage.cleanup()
        if os.path.getsize(artifact_path) > LARGEST_WHEEL:
            raise RuntimeError(f"{artifact_path} is larger than {LARGEST_WHEEL:,} bytes")
