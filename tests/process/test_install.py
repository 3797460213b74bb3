"""An installation that has been moved, the Debian package, and the examples as users get them."""

import shlex
import subprocess
import unittest

from harness import PREFIX, PROGRAMS, SOURCE, Case


@unittest.skipUnless((PREFIX / "CPackConfig.cmake").exists(), "this is not a build folder that installs")
class Install(Case):
    def setUp(self) -> None:
        super().setUp()
        first = self.folder / "first"
        subprocess.run(["cmake", "--install", PREFIX, "--prefix", first], capture_output=True, check=True)
        self.root = first.rename(self.folder / "moved here")
        self.yoke = self.root / "bin/yoke"
        self.examples = self.root / "share/doc/yoke/examples"

    def test_it_uses_only_its_own_files(self) -> None:
        self.assertIn(f"library: {self.root}/lib/libyoke.so\n", self.succeed(self.yoke, "info"))
        programs = [*self.root.glob("bin/*"), *self.root.glob("lib/**/*.so"), self.root / "lib/yoke/yoke-compiler"]
        self.assertNotIn(str(PREFIX), self.succeed("readelf", "--dynamic", *programs))
        licences = {path.name for path in self.root.glob("share/doc/yoke/licences/*") if path.read_text()}
        self.assertLessEqual({"jemalloc", "libclc", "llvm", "xxhash"}, licences)

    def test_the_environment_module_makes_it_the_platform(self) -> None:
        self.need_tool("clinfo")
        modules = self.need_tool("modulecmd")
        script = 'eval "$("$0" sh load yoke)" && clinfo --list && yoke info'
        path = f"MODULEPATH={self.root}/share/yoke/modulefiles"
        shown = self.succeed("env", "-u", "OCL_ICD_FILENAMES", path, "sh", "-c", script, modules)
        self.assertRegex(shown, r"^Platform #0: Yoke\n.*Device #0: Yoke auto.*\nYoke ")
        self.assertNotIn("not among the installed platforms", shown)

    def test_a_module_from_outside_the_tree_takes_its_share(self) -> None:
        flags = self.succeed("env", f"PKG_CONFIG_PATH={self.root}/share/pkgconfig", "pkg-config", "--cflags", "yoke")
        self.succeed(
            "cc", "-shared", "-fPIC", *shlex.split(flags), self.examples / "module/serial.c", "-o", "device-serial.so"
        )
        run = (self.yoke, "run", f"--module-path=/absent::{self.folder}", "--devices=cpu:threads=1,serial")
        stencil = (PROGRAMS / "scenarios", "stencil_checksum")
        shared = self.succeed(*run, "--policy=split:1,3", "--report=report.json", *stencil)
        self.assertEqual(self.last_report()["kernels"][0]["groups"], {"cpu0": 25600, "serial0": 76800})
        self.assertEqual(shared, self.scenario("stencil_checksum", devices="cpu"))
        self.succeed(*run, "--expose=serial0", PREFIX / "bin/yoke-bench", "--size=tiny", "--modes=resident")

    def test_the_example_in_c_is_right(self) -> None:
        self.succeed("cc", "-DCL_TARGET_OPENCL_VERSION=300", self.examples / "c/saxpy.c", "-lOpenCL", "-o", "saxpy")
        self.assertRegex(self.succeed(self.yoke, "run", "./saxpy"), r"^(\d+) of \1 values are right")

    def test_the_example_in_python_is_right(self) -> None:
        python = "/usr/bin/python3"  # Debian's, which its PyOpenCL is for.
        if self.attempt(python, "-c", "import pyopencl").returncode:
            self.skipTest("there is no PyOpenCL")
        command = ("env", f"XDG_CACHE_HOME={self.folder}", python, self.examples / "pyopencl/smooth.py")
        self.assertRegex(self.succeed(self.yoke, "run", *command), r"^(\d+) of \1 values are right")

    def test_the_package_registers_itself_and_names_what_it_needs(self) -> None:
        self.need_tool("dpkg-shlibdeps")
        self.succeed("cpack", "--config", PREFIX / "CPackConfig.cmake", "-B", self.folder)
        (package,) = self.folder.glob("*.deb")
        needs = self.succeed("dpkg-deb", "--field", package, "Depends")
        for name in ("libllvm22", "libclang-cpp22", "libhwloc15", "libjansson4", "libgomp1", "libopencl1"):
            self.assertIn(name, needs)
        self.assertNotIn("-dev", needs)
        self.succeed("dpkg-deb", "--extract", package, "root")
        self.assertEqual((self.folder / "root/etc/OpenCL/vendors/yoke.icd").read_text(), "libyoke.so\n")
        self.assertEqual(
            (self.folder / "root/usr/share/doc/yoke/copyright").read_text(), (SOURCE / "LICENSE").read_text()
        )
        self.succeed("root/usr/bin/yoke", "run", PROGRAMS / "scenarios", "overwrite", cache="off")
