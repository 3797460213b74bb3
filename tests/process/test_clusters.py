"""The MPI example under real Open MPI and Slurm, each in namespaces of its own."""

import json
import os
import re
import shutil
from pathlib import Path

import harness
from harness import PREFIX, PROGRAMS, SOURCE, YOKE

HEAT = PREFIX / "examples/heat"
ALONE = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def units(said: str) -> list[int]:
    return [int(count) for count in re.findall(r"compute units: (\d+)", said)]


def checksums(said: str) -> list[str]:
    return re.findall(r"checksum (\w+)", said)


class Clusters(harness.Case):
    def setUp(self) -> None:
        super().setUp()
        if not HEAT.exists() or len(os.sched_getaffinity(0)) < 2:
            self.skipTest("the example needs MPI and two processors")

    def mpirun(self, ranks: int, *options: str) -> str:
        launcher = [self.need_tool("mpirun"), "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]
        return self.succeed(*launcher, "-np", str(ranks), *options, YOKE, "run", "--", HEAT, devices="cpu")

    def test_two_ranks_under_mpirun_divide_the_cores_and_give_the_result_of_one(self) -> None:
        alone = self.mpirun(1, "--bind-to", "none")
        self.assertEqual(len(checksums(alone)), 1)
        for binding in ("none", "hwthread"):
            with self.subTest(binding):
                said = self.mpirun(2, "--bind-to", binding)
                self.assertEqual(checksums(said), checksums(alone))
                self.assertEqual(sum(units(said)), max(units(alone)[0], 2) if binding == "none" else 2)

    def test_slurm_grants_cores_and_runs_the_example(self) -> None:
        self.need_tool("slurmctld")
        if self.attempt(*ALONE, "true").returncode:
            self.skipTest("namespaces are not permitted")
        shutil.copy(HEAT, self.folder)
        script = """
            export PATH="$1:$PATH"
            salloc -n1 --mem=500 srun -c1 yoke info
            srun -n1 -c1 --mpi=pmix yoke run -- ./heat
            sbatch --wait --output=batch.txt "$2"
        """
        arguments = [YOKE.parent, SOURCE / "examples/mpi/heat.sbatch"]
        said = self.succeed(*ALONE, PREFIX / "tests/process/with_slurm.sh", "sh", "-ec", script, "sh", *arguments)
        self.assertRegex(said, r"cores: +1, by .*\nmemory: +0.5 GiB, by SLURM_MEM_PER_NODE")
        batch = (self.folder / "batch.txt").read_text()
        self.assertEqual((units(said), units(batch)), ([1], [1, 1]))
        self.assertEqual((len(checksums(said)), checksums(batch)), (1, checksums(said)))
        self.assertEqual(json.loads((self.folder / "heat-1.json").read_text())["kernels"][0]["launches"], 100)

    def test_slurm_jobs_that_are_warned_or_killed_leave_a_report_for_every_rank(self):
        self.need_tool("slurmctld")
        if self.attempt(*ALONE, "true").returncode:
            self.skipTest("namespaces are not permitted")
        script = """
            run="srun -n2 -c1 $1 run --report=\\$SLURM_JOB_NAME.json $2 runs_until_warned"
            sbatch --wait -n2 -J warned -o warned.txt --time=5 --signal=USR1@290 --wrap "$run"
            sbatch --wait -n2 -J killed -o killed.txt --time=1 --wrap "$run" || true
        """
        with_slurm = PREFIX / "tests/process/with_slurm.sh"
        self.succeed(*ALONE, with_slurm, "sh", "-ec", script, "sh", YOKE, PROGRAMS / "jobs")
        self.assertEqual(sorted((self.folder / "warned.txt").read_text().split()), ["1", "1", "running", "running"])
        self.assertIn("DUE TO TIME LIMIT", (self.folder / "killed.txt").read_text())
        for name in ("warned.json", "warned.1.json", "killed.json", "killed.1.json"):
            self.assertGreater(json.loads((self.folder / name).read_text())["kernels"][0]["launches"], 10)


class SharedGpu(harness.Case):
    def test_two_ranks_share_the_card(self) -> None:
        self.need_gpu()
        script = 'for rank in 0 1; do MPI_LOCALNRANKS=2 MPI_LOCALRANKID=$rank PMI_RANK=$rank "$@" & done; wait'
        command: list[str | Path] = ["sh", "-c", script, "sh", PROGRAMS / "scenarios", "stencil_checksum"]
        said = self.under_yoke(*command, expose="gpu", report="%r.json")
        self.assertEqual(said, 2 * self.scenario("stencil_checksum", devices="cpu"))
        for rank in "01":
            self.assertIn("cuda0", json.loads((self.folder / f"{rank}.json").read_text())["kernels"][0]["groups"])
