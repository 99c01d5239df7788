"""Choosing where to compute."""

import torch

from fabkit.core.errors import FabkitError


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
