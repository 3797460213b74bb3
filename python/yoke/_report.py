"""The report, which docs/command.md describes field by field."""

import json
from typing import Any, TypedDict, cast

from yoke._bundle import fetch


class Member(TypedDict):
    name: str
    device: str


class Time(TypedDict):
    seconds: float
    held_seconds: dict[str, float]
    under_way_seconds: dict[str, float]
    overlap_seconds: float


class Origin(TypedDict):
    file: str | None
    line: int
    text: str | None


class Stray(TypedDict):
    reason: str
    at: Origin | None


class Kernel(TypedDict):
    name: str
    launches: int
    split_launches: int
    groups: dict[str, int]
    seconds: float
    member_seconds: dict[str, float]
    host_seconds: float
    code_wait_seconds: float
    moved_bytes: int
    source: Origin | None
    why_not_split: str | None
    why_not_split_at: Origin | None
    why_not_vectorised: str | None
    why_not_vectorised_at: Origin | None
    is_fused: bool
    why_not_fused: str | None
    replayed_pieces: int
    tiled_pieces: int
    out_of_bounds: list[Stray]


Transfer = TypedDict("Transfer", {"from": str, "to": str, "bytes": int, "seconds": float})


class Report(TypedDict):
    version: int
    members: list[Member]
    time: Time
    kernels: list[Kernel]
    transfers: list[Transfer]


def report() -> Report:
    """What Yoke has done since this module was imported. Commands count as they run."""
    return cast(Report, json.loads(fetch("clGetReportYOKE")))


def _subtract(later: Any, earlier: Any) -> Any:
    """Counts and times are subtracted. A line's number is neither, and a list only grows."""
    result = dict(later)
    for key, value in later.items():
        if type(value) in (int, float):
            result[key] = max(value - earlier.get(key, 0), type(value)())
        elif isinstance(value, list):
            result[key] = value[len(earlier.get(key, [])) :]
        elif key == "groups" or key.endswith("_seconds"):
            result[key] = _subtract(value, earlier.get(key, {}))
    return result


def difference(later: Report, earlier: Report) -> Report:
    """What happened between two reports."""
    kernels = {kernel["name"]: kernel for kernel in earlier["kernels"]}
    links = {(link["from"], link["to"]): link for link in earlier["transfers"]}
    result = later.copy()
    result["time"] = _subtract(later["time"], earlier["time"])
    result["kernels"] = [_subtract(kernel, kernels.get(kernel["name"], {})) for kernel in later["kernels"]]
    result["kernels"] = [kernel for kernel in result["kernels"] if kernel["launches"] or kernel["out_of_bounds"]]
    for kernel in result["kernels"]:
        kernel["groups"] = {member: count for member, count in kernel["groups"].items() if count}
        kernel["member_seconds"] = {member: kernel["member_seconds"][member] for member in kernel["groups"]}
    result["transfers"] = [_subtract(link, links.get((link["from"], link["to"]), {})) for link in later["transfers"]]
    result["transfers"] = [link for link in result["transfers"] if link["bytes"]]
    return result
