"""SPIR-V and unified shared memory from outside, and SYCL where Intel's packages are there."""

import os
import shutil

import harness
from harness import PREFIX, PROGRAMS, SOURCE, TWO_MEMORIES, YOKE

HALVES = {"devices": TWO_MEMORIES, "policy": "split:50,50"}
RANDOM = {"devices": TWO_MEMORIES, "policy": "random:1"}
ARRAY = 8 << 20
CHUNK = 2 << 20
REFUSED = "userfaultfd is refused"
# As DPC++ wraps a lambda whose range it has rounded up: by value, and in a loop that a flag ends.
ROUNDED = """
declare spir_func i64 @_Z13get_global_idj(i32)
declare spir_func i64 @_Z15get_global_sizej(i32)
define spir_kernel void @k(ptr byval({i64, i64}) %lambda) #0 {
start:
  %n = load i64, ptr %lambda
  %field = getelementptr {i64, i64}, ptr %lambda, i32 0, i32 1
  %address = load i64, ptr %field
  %to = inttoptr i64 %address to ptr addrspace(1)
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %size = call spir_func i64 @_Z15get_global_sizej(i32 0)
  %any = icmp ult i64 %id, %n
  br label %head
head:
  %i = phi i64 [%id, %start], [%kept, %body]
  %goes = phi i1 [%any, %start], [%more, %body]
  br i1 %goes, label %body, label %end
body:
  %element = getelementptr float, ptr addrspace(1) %to, i64 %i
  store float 1.0, ptr addrspace(1) %element
  %next = add i64 %i, %size
  %more = icmp ult i64 %next, %n
  %kept = select i1 %more, i64 %next, i64 %id
  br label %head
end:
  ret void
}
attributes #0 = {noinline optnone}
"""


class Modules(harness.Case):
    def test_generated_kernels_give_the_hosts_results(self):
        self.under_yoke("env", "TEST_SPIRV=1", PROGRAMS / "generated", **RANDOM)

    def test_they_do_on_a_gpu(self):
        self.need_gpu()
        self.under_yoke("env", "TEST_SPIRV=1", PROGRAMS / "generated", expose="gpu")

    def test_the_command_explains_and_compiles_a_module(self):
        (self.folder / "k.ll").write_text(ROUNDED)
        self.succeed(self.need_tool("clang-22"), "--target=spirv64", "-O0", "-w", "-c", "k.ll", "-o", "k.spv")
        said = self.succeed(YOKE, "explain", "k.spv")
        self.assertRegex(said, r"writes  4 bytes of \w+@8 at byte 4\*global_id\(0\) \+ 4\*global_size\(0\)\*i1\n")
        self.assertIn("split: yes", said)
        self.assertIn(".entry k_k", self.succeed(YOKE, "compile", "k.spv", "--emit=ptx", "--target=sm_90"))
        (self.folder / "cut.spv").write_bytes((self.folder / "k.spv").read_bytes()[:24])
        self.refuse(1, "OpCapability at byte 20: the module ends within it", YOKE, "explain", "cut.spv")


class SharedMemory(harness.Case):
    def steps(self, name, **settings):
        """The launches that were split, the bytes that moved, and the log."""
        done = self.attempt(YOKE, "run", PROGRAMS / "usm", name, report="report.json", log="warn", **settings)
        self.assertEqual(done.returncode, 0, done.stderr)
        if REFUSED in done.stderr and "without" not in name:
            self.skipTest(REFUSED)
        report = self.last_report()
        split = sum(kernel["split_launches"] for kernel in report["kernels"])
        return split, sum(transfer["bytes"] for transfer in report["transfers"]), done.stderr

    def test_pointers_within_an_argument_have_footprints(self):
        split, moved, _ = self.steps("device_memory", device_type="gpu", **HALVES)
        self.assertEqual((split, moved), (40, 4))

    def test_what_the_host_leaves_alone_stays_where_it_is_used(self):
        split, moved, _ = self.steps("left_alone", **HALVES)
        self.assertEqual((split, moved), (40, ARRAY // 2 + 4))

    def test_a_touch_moves_one_chunk_each_way(self):
        split, moved, _ = self.steps("touched", **HALVES)
        self.assertEqual((split, moved), (40, ARRAY // 2 + (20 + 19) * CHUNK))

    def test_without_userfaultfd_it_stays_on_the_host(self):
        split, moved, log = self.steps("touched_without_userfaultfd", **HALVES)
        self.assertEqual((split, moved), (0, 0))
        self.assertIn(REFUSED, log)

    def test_a_gpu_reaches_the_programs_view(self):
        fake = f"LD_LIBRARY_PATH={PREFIX}/tests/fake"
        said = self.succeed("env", fake, "FAKE_LOG=1", YOKE, "run", PROGRAMS / "usm", "followed", devices="cuda")
        self.assertIn("cuMemHostRegister", said)

    def test_it_moves_to_a_gpu_and_back(self):
        self.need_gpu()
        self.assertEqual(self.steps("left_alone", expose="gpu")[1], ARRAY + 4)
        self.assertEqual(self.steps("touched", expose="gpu")[1], ARRAY + (20 + 19) * CHUNK)
        self.steps("touched_without_userfaultfd", expose="gpu")

    def test_a_fused_kernel_can_compare_pointers_that_it_does_not_follow(self):
        self.steps("compared", sequences="always", devices="cpu")
        self.assertTrue(any(kernel["is_fused"] for kernel in self.last_report()["kernels"]))

    def test_it_may_be_fused_and_evicted(self):
        self.under_yoke(PROGRAMS / "api", "commands_and_host*", sequences="always", devices="cpu")
        self.under_yoke(PROGRAMS / "api", "commands_and_host*", sequences="always", device_type="gpu", **RANDOM)
        small = "cpu:threads=1,cpu:threads=1:memory=private:limit=6m"
        self.under_yoke(PROGRAMS / "api", "commands_and_host*", devices=small, policy="random:2")


class Sycl(harness.Case):
    def check(self, *command):
        for settings in ({"devices": "cpu"}, RANDOM):
            self.assertIn("the result is right", self.under_yoke(*command, **settings))

    def example(self, name):
        found = (folder / "examples/sycl" / name for folder in (SOURCE, PREFIX / "share/doc/yoke"))
        return next((path for path in found if path.exists()), None) or self.skipTest("there are no examples")

    def test_the_example(self):
        compiler = self.need_tool("icpx")
        libraries = os.path.join(os.path.dirname(compiler), "../lib")
        options = ["-fsycl", "-O2", "--sysroot=/", "--gcc-toolchain=/usr", f"-Wl,-rpath,{libraries}"]
        self.succeed(compiler, *options, self.example("heat.cpp"), "-o", "heat")
        self.check("./heat")

    def test_dpnp_gives_numpys_results(self):
        python = shutil.which("python3")
        if not python or self.attempt(python, "-c", "import dpnp").returncode:
            self.skipTest("there is no dpnp")
        self.check(python, self.example("arrays.py"))
