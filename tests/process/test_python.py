"""The wheel in a new environment: PyOpenCL, the module, the command and the example notebook."""

import atexit
import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

from harness import PREFIX, SOURCE, TWO_MEMORIES, Case

TOOLS = PREFIX / "python"  # `./run test` installs PyOpenCL, nbclient and the wheel's back end there.
LIST = "import pyopencl; print([each.name for each in pyopencl.get_platforms()])"
PRELUDE = """
import json, numpy as np, pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
program = cl.Program(queue.context, "".join(
    f"kernel void {name}(global int *a) {{ a[get_global_id(0)] += 1; }}\\n" for name in ("early", "late"))).build()
kernels = {kernel.function_name: kernel for kernel in program.all_kernels()}
buffer = cl.Buffer(queue.context, 0, 4 << 16)
def launch(name, times):
    for _ in range(times):
        kernels[name](queue, (1 << 16,), (64,), buffer)
"""

lock = threading.Lock()
shared = Path(tempfile.mkdtemp(prefix="yoke-test-wheel-"))
atexit.register(shutil.rmtree, shared, ignore_errors=True)


def call(*command, **options):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **options)


def pip(root, *words):
    call(TOOLS / "bin/pip", "--python", root / "bin/python", "--disable-pip-version-check", *words)


def files_in(root):
    return {path for path in root.rglob("*") if "__pycache__" not in path.parts}


def make_environment(root):
    """With a PyOpenCL of its own, since the wheel puts a file there. Other packages are borrowed."""
    call(TOOLS / "bin/python", "-m", "venv", "--without-pip", root)
    (site,), (borrowed,) = (each.glob("lib/*/site-packages") for each in (root, TOOLS))
    shutil.copytree(borrowed / "pyopencl", site / "pyopencl")
    (site / "borrowed.pth").write_text(f"{borrowed}\n")
    return root


def wheel():
    with lock:
        if not any(shared.glob("*.whl")):
            backend = (TOOLS / "bin/hatchling", "build", "--target=wheel", f"--directory={shared}")
            call(*backend, cwd=SOURCE, env=os.environ | {"WHEEL_BUILD_FOLDER": str(PREFIX)})
            pip(make_environment(shared / "my env"), "install", "--no-index", *shared.glob("*.whl"))
    return next(shared.glob("*.whl"))


@unittest.skipUnless((TOOLS / "bin/hatchling").exists(), "there is no build/python, which `./run test` installs")
class Wheel(Case):
    def setUp(self):
        super().setUp()
        wheel()
        self.root = shared / "my env"
        (self.folder / "none").mkdir()
        # The system's platforms are hidden, and PyOpenCL's cache is the test's own.
        self.plain = ("env", "-u", "OCL_ICD_FILENAMES", "OCL_ICD_VENDORS=none/", f"XDG_CACHE_HOME={self.folder}")
        self.python = (*self.plain, self.root / "bin/python")
        self.yoke = (*self.plain, self.root / "bin/yoke")

    def run_example(self, **settings):
        said = self.succeed(*self.python, SOURCE / "examples/pyopencl/smooth.py", report="report.json", **settings)
        self.assertRegex(said, r"^(\d+) of \1 values are right")
        return self.last_report()["kernels"][0]

    def test_pyopencl_finds_it_and_it_needs_only_what_manylinux_promises(self):
        self.assertEqual(self.run_example(devices="cpu")["launches"], 20)
        (bundle,) = self.root.glob("lib/*/site-packages/yoke/bundle")
        programs = [*bundle.glob("bin/*"), *bundle.glob("lib/**/*.so"), bundle / "lib/yoke/yoke-compiler"]
        found = re.findall(r"(\S+)\.so\S* => (.*)", self.succeed("env", "-u", "LD_LIBRARY_PATH", "ldd", *programs))
        outside = {name for name, path in found if not path.startswith(str(bundle))}
        self.assertLessEqual(outside, {"libc", "libm", "libgcc_s", "libstdc++", "libz"})
        self.assertIn("libLLVM", dict(found))

    def test_it_runs_on_the_gpu(self):
        self.need_gpu()
        self.assertEqual(list(self.run_example(devices="cuda")["groups"]), ["cuda0"])

    def test_uninstalling_leaves_nothing(self):
        root = make_environment(self.folder / "env")
        before = files_in(root)
        pip(root, "install", "--no-index", wheel())
        self.succeed(root / "bin/python", "-c", "import yoke")
        pip(root, "uninstall", "--yes", "yoke-opencl")
        self.assertEqual(files_in(root), before)

    def test_the_command_shows_yoke_once_and_passes_on_no_habit_of_pythons(self):
        self.assertEqual(self.succeed(*self.yoke, "run", self.root / "bin/python", "-c", LIST), "['Yoke']\n")
        self.assertIn("Platform #0: Yoke", self.succeed(*self.yoke, "run", self.need_tool("clinfo"), "--list"))
        ignored = ("grep", "SigIgn", "/proc/self/status")
        self.assertEqual(self.succeed(*self.yoke, "run", *ignored), self.succeed(*ignored))
        platforms = json.loads(self.succeed("env", f"VIRTUAL_ENV={self.root}", *self.yoke, "info", "--json"))
        self.assertEqual([each["is_yoke"] for each in platforms["platforms"]], [True])

    def test_one_call_serves_other_loaders_and_children(self):
        count = "n = ctypes.c_uint(); ctypes.CDLL('libOpenCL.so.1').clGetPlatformIDs(0, None, ctypes.byref(n)); "
        script = f"import ctypes, os, yoke; {{}}{count}print(n.value); {LIST}; os.system('clinfo --list >listed')"
        self.need_tool("clinfo")
        for call_, others in (("", 0), ("yoke.activate(); ", 1)):
            self.assertEqual(self.succeed(*self.python, "-c", script.format(call_)), f"{others}\n['Yoke']\n")
            self.assertEqual((self.folder / "listed").read_text().count("Platform #0: Yoke"), others)

    def test_a_measurement_has_its_block_and_nothing_else(self):
        script = f"""import yoke\n{PRELUDE}
launch("early", 3), launch("late", 2)
with yoke.measure(queue) as measured:
    launch("late", 5)
launch("early", 1), queue.finish()
slices = [event["name"] for event in measured.trace["traceEvents"] if "groups" in event.get("args", {{}})]
assert set(measured.report["kernels"][0]) == set(yoke.Kernel.__annotations__)
print(json.dumps([measured.report, yoke.report(), slices, repr(measured)]))
"""
        settings = {"devices": TWO_MEMORIES, "policy": "split:1,1", "sequences": "off"}
        block, whole, slices, text = json.loads(self.succeed(*self.python, "-c", script, **settings))
        (kernel,) = block["kernels"]
        self.assertEqual((kernel["launches"], kernel["groups"]), (5, {"cpu0": 2560, "cpu1": 2560}))
        self.assertEqual((kernel["source"]["line"], block["transfers"]), (2, []))
        self.assertEqual([kernel["launches"] for kernel in whole["kernels"]], [4, 7])
        self.assertEqual(slices, ["late"] * 10)
        self.assertAlmostEqual(sum(block["time"]["held_seconds"].values()), block["time"]["seconds"])
        self.assertRegex(text, r"\nlate +[\d.]+ [mu]?s +5 +5 ")

    def test_counting_may_begin_while_commands_run(self):
        script = f"""{PRELUDE}
launch("early", 2000)
import yoke
queue.finish(), launch("late", 3), queue.finish()
print(yoke.report()["kernels"][-1]["launches"])
"""
        self.assertEqual(self.succeed(*self.python, "-c", script, sequences="off"), "3\n")
        self.refuse(1, "Yoke has no device", *self.python, "-c", "import yoke; yoke.report()", devices="absent")

    def test_the_notebook_runs_and_a_browser_draws_its_timeline(self):
        script = """import nbclient, nbformat, sys
notebook = nbclient.execute(nbformat.read(sys.argv[1], 4))
results = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
(page,) = [result["text/html"] for result in results if "text/html" in result]
print(page)
"""
        home = (f"HOME={self.folder}", f"PATH={self.root}/bin:{os.environ['PATH']}")
        page = self.succeed("env", *home, *self.python, "-c", script, SOURCE / "examples/notebook/heat.ipynb")
        probe = """<script>onload = () => setTimeout(() => {
            const frame = document.querySelector("iframe"), inside = frame.contentDocument;
            const canvas = inside.getElementById("timeline");
            const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
            document.title = JSON.stringify([inside.getElementById("legend").firstChild.textContent,
                new Uint32Array(data.buffer).filter((pixel) => pixel == 0xffd06f2f).length,
                frame.clientHeight - inside.documentElement.offsetHeight]);
        }, 500)</script>"""
        (self.folder / "cell.html").write_text(f"<!DOCTYPE html><title></title>{page}{probe}")
        flags = ("--headless", "--no-sandbox", "--disable-background-networking", f"--user-data-dir={self.folder}/p")
        browser = (self.need_tool("chromium"), *flags, "--virtual-time-budget=5000", "--dump-dom")
        shown = self.succeed(*browser, (self.folder / "cell.html").as_uri())
        legend, kernels_pixels, spare_height = json.loads(re.search("<title>(.*?)</title>", shown)[1])
        self.assertRegex(legend, "^heat")
        self.assertGreater(kernels_pixels, 20)
        self.assertIn(spare_height, range(10))
