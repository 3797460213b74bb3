"""Yoke, an OpenCL runtime whose one device is the whole node.

PyOpenCL finds it without this module. Importing it has Yoke count what the process does from then on, and opens no
device.
"""

from yoke._bundle import activate
from yoke._measure import Measurement, measure
from yoke._report import Kernel, Member, Origin, Report, Stray, Time, Transfer, report

__all__ = [
    "Kernel",
    "Measurement",
    "Member",
    "Origin",
    "Report",
    "Stray",
    "Time",
    "Transfer",
    "activate",
    "measure",
    "report",
]
