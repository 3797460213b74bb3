#!/usr/bin/env python3
"""Runs yoke-bench on Yoke and on each other OpenCL runtime, in turn, and compares them.

Each contender gets the same warm-up, and a cache of compiled code that is its own and starts empty.
Exits with 1 if Yoke under any settings (or, without Yoke, any peer) gave a wrong result or failed.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

from compare_chart import draw_chart
from compare_reports import add_groups, take_kernels
from compare_summary import Record, Summary, format_tables

SYSTEM_VENDORS = Path("/etc/OpenCL/vendors")
NVIDIA_LIBRARY = "libnvidia-opencl.so.1"
FLOWS = ("resident", "blocking", "queued", "mapped")
# Modes that share a process, by the list in `yoke-bench --list --json` that they run.
MODE_GROUPS = {
    "workloads": ((*FLOWS, "first_pass"), ("build",)),
    "applications": (("application", "first_pass"), ("first_run",)),
}
LONE_MODES = ("latency", "transfer", "backlog", "crowd", "host_time", "limits", "sequence", "scaling")
MODES = (*dict.fromkeys(mode for groups in MODE_GROUPS.values() for group in groups for mode in group), *LONE_MODES)


class RunError(Exception):
    """A process gave no usable answer."""


@dataclass
class Contender:
    name: str
    command: list[str]
    environment: dict[str, str]
    # One entry of `yoke-bench --list --json`.
    device: Record = field(default_factory=dict)
    # The whole of that answer, which names the chosen workloads too.
    listing: Record = field(default_factory=dict)
    # Where its processes leave Yoke's reports.
    reports: Path | None = None

    def list_devices(self, args: argparse.Namespace) -> list[Record]:
        self.listing = self.ask(["--list", "--workloads", args.workloads], args.timeout)
        return list(self.listing["devices"])

    def ask(self, arguments: list[str], timeout: float) -> Record:
        try:
            done = subprocess.run(
                [*self.command, "--json", *arguments],
                env=self.environment,
                stdout=subprocess.PIPE,
                timeout=timeout,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise RunError(str(error)) from error
        try:
            answer: Record = json.loads(done.stdout)
        except ValueError as error:
            raise RunError(f"no answer; exit status {done.returncode}") from error
        # Status 1 comes with results that say what was wrong.
        if done.returncode not in (0, 1):
            raise RunError(f"exit status {done.returncode}")
        return answer


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def library_loads(library: str) -> bool:
    """Tries in a child, since loading a driver can crash or start threads."""
    probe = [sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1])"]
    done = subprocess.run([*probe, library], capture_output=True, check=False)
    return done.returncode == 0


def read_vendors(folder: Path) -> list[tuple[str, str]]:
    return [(icd.stem, icd.read_text().strip()) for icd in sorted(folder.glob("*.icd"))]


def peer_libraries(requests: list[str]) -> Iterator[tuple[str, str, bool]]:
    """Yields a name, a library, and whether the user asked for it."""
    for request in requests:
        name, _, prefix = request.partition("=")
        vendors = read_vendors(Path(prefix, "etc/OpenCL/vendors"))
        if not name or not prefix or not vendors:
            sys.exit(f"--peer {request}: expected NAME=PREFIX/etc/OpenCL/vendors/*.icd")
        for stem, library in vendors:
            yield (name if len(vendors) == 1 else f"{name}-{stem}"), library, True
    for stem, library in read_vendors(SYSTEM_VENDORS):
        if "nvidia" not in library and "yoke" not in Path(library).name:
            yield f"system-{stem}", library, False
    yield "nvidia", NVIDIA_LIBRARY, False


def bench_command(args: argparse.Namespace, temp: Path) -> list[str]:
    """With new caches: else code tuned in an earlier comparison, or by another contender, is a head start."""
    return [args.bench, f"--caches={tempfile.mkdtemp(dir=temp)}"]


def open_peer(name: str, library: str, args: argparse.Namespace, temp: Path) -> Contender:
    if not library_loads(library):
        raise RunError(f"{library} does not load")
    vendors = Path(tempfile.mkdtemp(dir=temp))
    (vendors / "peer.icd").write_text(library + "\n")
    # ocl-icd obeys the first; the CUDA toolkit's loader puts the second ahead of the rest.
    selection = {"OCL_ICD_VENDORS": str(vendors), "OCL_ICD_FILENAMES": library}
    peer = Contender(name, bench_command(args, temp), {**os.environ, **selection})
    devices = peer.list_devices(args)
    if not devices or (name == "nvidia" and "NVIDIA" not in devices[0]["platform"]):
        raise RunError(f"{library} offers no device")
    peer.device = devices[0]
    return peer


def open_yoke(name: str, settings: dict[str, str], args: argparse.Namespace, temp: Path) -> Contender:
    bench = [args.bench] if "YOKE_CACHE" in settings else bench_command(args, temp)
    yoke = Contender(name, [args.yoke, "run", "--", *bench], {**os.environ, "YOKE_HINTS": "off", **settings})
    if args.reports:
        yoke.reports = Path(tempfile.mkdtemp(dir=temp))
        yoke.environment["YOKE_REPORT"] = str(yoke.reports / "%p.json")
    for device in yoke.list_devices(args):
        if (device["platform"], device["index"]) == ("Yoke", args.yoke_device):
            yoke.device = device
            return yoke
    raise RunError(f"{name}: Yoke lists no device {args.yoke_device}")


def find_contenders(args: argparse.Namespace, temp: Path) -> list[Contender]:
    """The first is the one that the others are compared with."""
    variants: list[tuple[str, dict[str, str]]] = [("yoke", {}), *args.also] if args.yoke else []
    found = [open_yoke(name, settings, args, temp) for name, settings in variants]
    for name, library, requested in peer_libraries(args.peer):
        if name in args.without:
            continue
        try:
            peer = open_peer(name, library, args, temp)
            for other in found:
                # Also what a loader that ignored the selection looks like.
                if other.device == peer.device or other.name == name:
                    raise RunError(f"the same as {other.name}")
            found.append(peer)
        except RunError as error:
            if requested:
                raise RunError(f"{name}: {error}") from error
            say(f"Leaving out {name}: {error}")
    if not found:
        raise RunError("there is no OpenCL runtime to run")
    return found


def plan_jobs(listing: Record, args: argparse.Namespace) -> list[tuple[list[str], str]]:
    """Unless --together, one process for each workload: contenders alternate closely, and a crash costs little."""
    jobs = []
    for kind, groups in MODE_GROUPS.items():
        for group in groups:
            if chosen := [mode for mode in group if mode in args.modes]:
                jobs += [(chosen, workload) for workload in listing[kind]]
    jobs += [([mode], "all") for mode in LONE_MODES if mode in args.modes]
    if not jobs:
        raise RunError("none of those modes runs any of those workloads")
    return [(args.modes, args.workloads)] if args.together else jobs


def run_job(contender: Contender, modes: list[str], workload: str, args: argparse.Namespace) -> list[Record]:
    options = {
        "platform": contender.device["platform"],
        "device": contender.device["index"],
        "modes": ",".join(modes),
        "workloads": workload,
        "size": args.size,
        "repeats": args.repeats,
        # Each of these samples takes new processes, and the rounds repeat it anyway.
        "starts": 1,
        "warm-seconds": args.warm_seconds,
        "warmups": args.warmups,
        "seconds": args.seconds,
    }
    arguments = [f"--{key}={value}" for key, value in options.items()]
    if contender.reports:
        arguments.append("--mark-kernels")
    try:
        results: list[Record] = contender.ask(arguments, args.timeout)["results"]
    except RunError as error:
        lost = [mode for mode in modes if mode != "build"]
        lost += ["build_cold", "build_warm"] if "build" in modes else []
        failure = {"name": workload, "status": "error", "reason": str(error)}
        results = [{"mode": mode, **failure} for mode in lost]
    if contender.reports:
        add_groups(results, take_kernels(contender.reports))
    return results


def run_rounds(contenders: list[Contender], args: argparse.Namespace) -> list[Record]:
    jobs = plan_jobs(contenders[0].listing, args)
    records = []
    for number in range(args.rounds):
        say(f"Round {number + 1} of {args.rounds}")
        # Nobody always goes first, or always follows the same neighbour.
        order = contenders[::-1] if number % 2 else contenders
        for modes, workload in jobs:
            for contender in order:
                tag = {"contender": contender.name, "round": number}
                records += [tag | r for r in run_job(contender, modes, workload, args)]
    return records


def comma_list(text: str) -> list[str]:
    return text.split(",")


def named_settings(text: str) -> tuple[str, dict[str, str]]:
    name, _, rest = text.partition("=")
    settings = [setting.partition("=") for setting in rest.split(";")]
    if not name or not all(key and equals for key, equals, _ in settings):
        raise argparse.ArgumentTypeError(f"expected NAME=SETTING=VALUE[;SETTING=VALUE...], not {text}")
    return name, {key: value for key, _, value in settings}


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--bench", default="yoke-bench", help="the path of yoke-bench")
    add("--yoke", help="the path of the yoke command; without it, only peers run")
    add("--yoke-device", type=int, default=0, help="the index of Yoke's device")
    add(
        "--peer",
        action="append",
        default=[],
        metavar="NAME=PREFIX",
        help="a conda prefix",
    )
    add(
        "--also",
        action="append",
        type=named_settings,
        default=[],
        metavar="NAME=SETTING=VALUE[;...]",
        help="Yoke under other settings, as one more contender",
    )
    add("--reports", action="store_true", help="show each member's share of Yoke's work-groups")
    add(
        "--together",
        action="store_true",
        help="one process for each contender and round, and those that build, first_run and first_pass time",
    )
    add("--without", type=comma_list, default=[], help="peers to leave out, by name")
    add("--workloads", default="all", help="names with commas between (all)")
    add("--size", choices=("tiny", "cpu", "gpu", "huge"), default="cpu")
    add(
        "--modes",
        type=comma_list,
        default="resident,first_pass,limits",
        help=f"all, or some of {', '.join(MODES)} (%(default)s)",
    )
    add("--rounds", type=int, default=3, help="processes for each measurement (3)")
    add("--repeats", type=int, default=5, help="timed runs in each process (5)")
    add("--warmups", type=int, default=3, help="runs before those (3)")
    add("--warm-seconds", type=float, default=0, help="warm up for at least this long (0)")
    add("--seconds", type=float, default=1, help="stop the timed runs after this long (1)")
    add("--timeout", type=float, help="seconds allowed to a process (300; 3600 with --together)")
    add("--json", type=Path, metavar="FILE", help="write the summary and every round")
    add("--svg", type=Path, metavar="FILE", help="write a chart")
    return parser


def parse_arguments() -> argparse.Namespace:
    parser = make_parser()
    args = parser.parse_args()
    if args.timeout is None:
        args.timeout = 3600 if args.together else 300
    if (args.also or args.reports) and not args.yoke:
        parser.error("--also and --reports need --yoke")
    if len({"yoke", *dict(args.also)}) <= len(args.also):
        parser.error("each --also needs a name of its own, other than yoke")
    if args.modes == ["all"]:
        args.modes = list(MODES)
    if not set(args.modes) <= set(MODES):
        parser.error(f"--modes takes all, or some of {','.join(MODES)}")
    if min(args.rounds, args.repeats, args.seconds, args.timeout) <= 0 or min(args.warmups, args.warm_seconds) < 0:
        parser.error("counts and times must be positive")
    for program in filter(None, (args.bench, args.yoke)):
        if not shutil.which(program):
            parser.error(f"cannot run {program}")
    # Found now, rather than after minutes of measuring.
    for path in filter(None, (args.json, args.svg)):
        if not path.parent.is_dir():
            parser.error(f"there is no folder {path.parent}")
    return args


def main() -> int:
    args = parse_arguments()
    try:
        with tempfile.TemporaryDirectory(prefix="yoke-compare-", ignore_cleanup_errors=True) as temp:
            contenders = find_contenders(args, Path(temp))
            for contender in contenders:
                about = "{device} ({version})".format_map(contender.device)
                print(f"{contender.name}: {about}", flush=True)
            records = run_rounds(contenders, args)
    except RunError as error:
        say(f"compare.py: {error}")
        return 2

    also = [name for name, _ in args.also]
    summary = Summary.of([c.name for c in contenders], also, args.size, records)
    print(format_tables(summary))
    if args.json:
        devices = {c.name: c.device for c in contenders}
        document = asdict(summary) | {"devices": devices, "rounds": records}
        args.json.write_text(json.dumps(document, indent=1) + "\n")
    if args.svg:
        args.svg.write_text(draw_chart(summary))
    judged = [r for r in records if r["contender"] in ("yoke", *also) or not args.yoke]
    return int(any(r["status"] in ("wrong", "error") for r in judged))


if __name__ == "__main__":
    sys.exit(main())
