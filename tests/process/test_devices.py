"""The same programs on every kind of device: the API tests, the generated kernels and the benchmarks."""

import re

import harness
from harness import PREFIX, PROGRAMS, TWO_MEMORIES


class Units(harness.Case):
    def test_units(self) -> None:
        self.succeed(PREFIX / "bin/yoke-test-unit")


class ExactMaths(harness.Case):
    def test_the_cpu_and_the_gpu_give_the_same_bits(self) -> None:
        self.need_gpu()
        cpu, gpu = (
            self.under_yoke(PROGRAMS / "maths", math="exact", expose=kind).splitlines() for kind in ("cpu", "gpu")
        )
        self.assertGreater(len(cpu), 200)
        self.assertEqual([ours for ours, theirs in zip(cpu, gpu, strict=True) if ours != theirs], [])

    def test_they_do_so_by_default_where_no_error_is_allowed(self) -> None:
        self.need_gpu()
        cpu, gpu = (self.under_yoke(PROGRAMS / "maths", expose=kind).splitlines() for kind in ("cpu", "gpu"))
        differing = [ours for ours, theirs in zip(cpu, gpu, strict=True) if ours != theirs]
        self.assertTrue(differing, "the GPU uses no approximation")
        exact = r"ceil|copysign|fabs|fdim|floor|fm|fract|frexp|logb|ldexp|mad|mag|modf|nextafter|rem|rint|round|trunc"
        self.assertEqual([line for line in differing if re.search(f"{exact}|^double (sqrt|x / y)", line)], [])


class Cpu(harness.Case):
    def settings(self) -> dict[str, str]:
        return {"devices": "cpu", "expose": "cpu"}

    def test_api(self) -> None:
        stored = f"TEST_BINARY={PREFIX}/tests/stored/program-1.bin"
        self.under_yoke("env", stored, PROGRAMS / "api", **self.settings())

    def test_generated_kernels(self) -> None:
        self.under_yoke(PROGRAMS / "generated", **self.settings())

    def test_workloads(self) -> None:
        options = [
            "--size",
            "tiny",
            "--modes",
            "resident,blocking,queued,mapped,application",
            "--repeats",
            "1",
            "--warmups",
            "0",
        ]
        self.under_yoke(PREFIX / "bin/yoke-bench", *options, **self.settings())


class CpuWithAvx2(Cpu):
    def settings(self) -> dict[str, str]:
        settings = {"devices": "cpu:isa=avx2"}
        if self.attempt(harness.YOKE, "info", **settings).returncode:
            self.skipTest("the processor has no AVX2")
        return settings


class RandomSplits(Cpu):
    def settings(self) -> dict[str, str]:
        return {"devices": TWO_MEMORIES, "policy": "random:1"}


class RandomSplitsOverThreeMemories(Cpu):
    def settings(self) -> dict[str, str]:
        return {"devices": f"{TWO_MEMORIES},cpu:threads=2:memory=private", "policy": "random:2"}


class Specialised(Cpu):
    """Every launch gets hot code, and its groups run in all of that code's forms."""

    def settings(self) -> dict[str, str]:
        return {"devices": "cpu:autotune=mix,cuda", "specialise": "always", "policy": "random:5"}


class SmallMemories(harness.Case):
    def test_random_commands_survive_eviction_and_streaming(self) -> None:
        small = "cpu:threads=1:memory=private:limit"
        for seed, devices in enumerate((f"{small}=40k", f"cpu,{small}=36k,{small}=30k,{small}=1m")):
            with self.subTest(devices):
                self.under_yoke(PROGRAMS / "api", "random_commands*", devices=devices, policy=f"random:{seed}")
        self.under_yoke(PROGRAMS / "api", "commands_of_several*", devices=devices, policy="random:2")


class Adaptive(Cpu):
    def settings(self) -> dict[str, str]:
        return {} if harness.has_gpu() else {"devices": TWO_MEMORIES}


class EveryDevice(Cpu):
    def settings(self) -> dict[str, str]:
        return {"devices": "cpu,cpu:threads=1:memory=private,cuda", "expose": "all", "policy": "random:4"}


class Gpu(Cpu):
    def settings(self) -> dict[str, str]:
        self.need_gpu()
        return {"expose": "gpu"}


class RandomSplitsWithGpu(Cpu):
    def settings(self) -> dict[str, str]:
        self.need_gpu()
        return {"devices": "cpu,cuda:index=0,cuda:index=0", "policy": "random:3"}


class RandomSplitsOverPartitions(Cpu):
    def settings(self) -> dict[str, str]:
        self.need_gpu()
        return {"devices": ",".join(["cuda:index=0:sms=16"] * 3), "policy": "random:6"}
