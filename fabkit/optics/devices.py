"""Choosing where to compute."""

import ctypes
import platform
from functools import cache

import torch

from fabkit.core.errors import FabkitError

TRIM_THRESHOLD, MMAP_THRESHOLD = -1, -3


@cache
def keep_freed_memory() -> None:
    """glibc hands freed fields back to the system, and refetching them costs a tenth of a step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(TRIM_THRESHOLD, 2**28)
        mallopt(MMAP_THRESHOLD, 2**25)


def pick_device(name: str = "auto") -> str:
    """`auto` takes CUDA, then MPS, then the CPU. Anything else must be present."""
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    usable = [kind for kind in present if present[kind]]
    name = usable[0] if name.lower() == "auto" else name.lower()
    kind, _, number = name.partition(":")
    numbers = map(str, range(torch.cuda.device_count() if kind == "cuda" else 1))
    if kind not in usable or (number and number not in numbers):
        raise FabkitError(f"--device {name}: not on this machine; use auto or {', '.join(usable)}")
    return name
