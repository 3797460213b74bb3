"""`yoke compare`: the time in OpenCL, outputs, Python's platforms and scaling. test_command.py has the rest."""

import json
import re
import shutil

from harness import PREFIX, PROGRAMS, YOKE, Case

SCENARIOS = PROGRAMS / "scenarios"


class Compare(Case):
    def compare(self, *words, status=0, wishes=(), **settings):
        alone = ("env", "-u", "OCL_ICD_FILENAMES", "-u", "VIRTUAL_ENV", "-u", "CONDA_PREFIX", f"HOME={self.folder}")
        command = (*alone, *wishes, f"OCL_ICD_VENDORS={self.folder}", YOKE, "compare", "--rounds=1", *words)
        done = self.attempt(*command, **({"devices": "cpu:threads=1"} | settings))
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return json.loads(done.stdout) if "--json" in words else done.stdout

    def test_the_time_in_opencl_leaves_out_the_programs_own(self):
        (auto,) = self.compare("--json", "sh", "-c", 'sleep 0.3 && "$0" overwrite', SCENARIOS)["contenders"]
        self.assertGreater(auto["median_opencl_seconds"], 0)
        self.assertLess(auto["median_opencl_seconds"], auto["median_seconds"] - 0.3)

    def difference(self, first, later, *flags, status):
        (self.folder / "first").write_bytes(first)
        (self.folder / "later").write_bytes(later)
        script = '"$0" overwrite >/dev/null && cat first | tee written && cp later first'
        comparison = self.compare("--json", *flags, "sh", "-c", script, SCENARIOS, status=status)
        self.assertEqual(comparison["outputs_agree"], not status)
        return comparison["contenders"][0]["output_difference"]

    def test_outputs_are_compared(self):
        loose = ("--outputs", "--tolerance=1e-3")
        for first, later, flags, cause in (
            (b"a 1\nb 2\n", b"a 1\nb 2\n", ["--outputs"], None),
            (b"a 1\nb 2\n", b"a 1\nb 3\n", ["--outputs"], "the output: line 2 has 'b 3' in place of 'b 2'"),
            (b"a\nb\n", b"a\n", ["--outputs"], "line 2 has nothing in place of 'b'"),
            (b"took 1 s\nb\n", b"took 2 s\nb\n", ["--outputs", "--ignore=^took .* s$"], None),
            (b"[ 1.0001  -2e3]\n", b"[ 1.0 -2000.1]\n", loose, None),
            (b"x=1.01\n", b"x=1.0\n", loose, "'x=1.0' in place of 'x=1.01'"),
            (b"1.0\n", b"nan\n", loose, "'nan'"),
            (b"1.0\n", b"-inf\n", loose, "'-inf'"),
            (b"ab100001\n", b"ab100002\n", loose, "line 1"),
            (b"\0ab\xff", b"\0ac\xff", ["--outputs=written"], "written: it differs from byte 2 on"),
            (b"a", b"a", ["--outputs=later"], "later: the run did not write it"),
        ):
            with self.subTest(later):
                said = self.difference(first, later, *flags, status=int(bool(cause)))
                self.assertIn(cause, said) if cause else self.assertIsNone(said)
        self.refuse(2, "need --outputs", YOKE, "compare", "--tolerance=0.1", "true")
        self.refuse(2, "--tolerance takes a number", YOKE, "compare", "--tolerance=nan", "true")
        self.refuse(2, "regular expression, not '('", YOKE, "compare", "--ignore=(", "true")

    def test_it_finds_what_pip_installed_for_the_program(self):
        root = self.folder / "an [env]"
        beside_pyopencl, vendors = root / "lib/python3.12/site-packages/pyopencl/.libs", root / "etc/OpenCL/vendors"
        for folder in (beside_pyopencl, vendors, root / "bin"):
            folder.mkdir(parents=True)
        (beside_pyopencl / "one.icd").write_text("libone.so")
        (vendors / "two.icd").write_text("/where/it/was/built/lib/libtwo.so\n")
        libraries = [beside_pyopencl / "libone.so", root / "lib/libtwo.so"]
        for library in libraries:
            library.touch()
        shutil.copy(SCENARIOS, root / "bin/python")
        for program, wishes in ((root / "bin/python", ()), ("python", [f"PATH=/absent:{root}/bin"])):
            contenders = self.compare("--json", program, "overwrite", wishes=wishes)["contenders"]
            self.assertEqual([each["library"] for each in contenders[1:]], list(map(str, libraries)))
            self.assertEqual([bool(each["failure"]) for each in contenders], [False, True, True])

    def scaling(self, devices, policy, *wishes):
        script = 'YOKE_REPORT=report.json "$0" shifting_steps && grep -c \'"device"\' report.json >>members'
        (self.folder / "members").write_text("")
        program = ("sh", "-c", script, PROGRAMS / "repetition")
        table = self.compare(*program, wishes=wishes, devices=devices, policy=policy).split("scaling")[1]
        rows = re.findall(r"Yoke on (\d) GPUs? .* (\d+) of \d+\n", table)
        members = (self.folder / "members").read_text().split()
        self.assertEqual(members[-len(rows) :], [count for count, _ in rows])
        self.assertRegex(table, r"1 GPU +\S+ \S+ +1\.00 +\S+ \S+ +1\.00 ")
        return [(int(count), int(split) > 0) for count, split in rows]

    def test_scaling_is_over_cards_or_partitions(self):
        fake = f"LD_LIBRARY_PATH={PREFIX}/tests/fake"
        self.assertEqual(self.scaling("cuda", "split:1,1,1", fake, "FAKE_GPUS=3"), [(1, 0), (2, 1), (3, 1)])
        partitions = "cuda:sms=2,cuda:index=0:sms=2"
        self.assertEqual(self.scaling(partitions, "split:1,1", fake, "FAKE_SMS=6"), [(1, 0), (2, 1)])
        self.assertNotIn("scaling", self.compare(SCENARIOS, "overwrite"))

    def test_scaling_is_over_partitions_of_a_real_card(self):
        self.need_gpu()
        program = (PROGRAMS / "repetition", "wrapped_steps")
        devices = ",".join(["cuda:index=0:sms=16"] * 2)
        comparison = self.compare("--json", "--outputs", *program, devices=devices, policy="split:1,1")
        self.assertEqual([each["split_launches"] > 0 for each in comparison["scaling"]], [False, True])
