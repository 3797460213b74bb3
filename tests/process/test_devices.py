"""The same programs on every kind of device: the API tests, the generated kernels and the benchmarks."""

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


class Cpu(harness.Case):
    def settings(self) -> dict[str, str]:
        return {"devices": "cpu", "expose": "cpu"}

    def test_api(self) -> None:
        stored = f"TEST_BINARY={PREFIX}/tests/stored/program-1.bin"
        self.under_yoke("env", stored, PROGRAMS / "api", **self.settings())

    def test_generated_kernels(self) -> None:
        self.under_yoke(PROGRAMS / "generated", **self.settings())

    def test_workloads(self) -> None:
        options = ["--size", "tiny", "--modes", "resident,blocking,queued", "--repeats", "1", "--warmups", "0"]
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
