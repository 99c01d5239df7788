"""Trainable layers: the numbers that Adam moves, and the maps that they stand for."""

import math
from typing import Any

import numpy as np
import torch

from fabkit.core.design import Design
from fabkit.core.relief import drop_pillars, fill_pits, least_pixels
from fabkit.optics.kernels import Shape
from fabkit.optics.window import fit
from fabkit.training.cells import Lattice

ZONE_RADII = (0.0, 0.2, 0.35, 0.5)
"""As shares of the object's side."""
NEIGHBOUR_SHARE = 0.107
"""A Gaussian of half a pixel. Without it training finds relief that the model gets wrong."""


def soften(maps: torch.Tensor) -> torch.Tensor:
    """Each pixel shares with its neighbours. The step is its own transpose."""
    maps = maps.clone()
    for lines in (maps, maps.mT):
        flow = lines.diff(dim=-1)
        lines[..., :-1].add_(flow, alpha=NEIGHBOUR_SHARE)
        lines[..., 1:].sub_(flow, alpha=NEIGHBOUR_SHARE)
    return maps


def _printed_from(thickness_mm: torch.Tensor, design: Design) -> torch.Tensor:
    """For each pixel, the one whose height it has once narrow pillars and pits are gone."""
    printer, pitch = design.printer, design.grid.pitch_mm
    # Positive floats sort as their bits do, so each pixel's number can ride below its height.
    keys = thickness_mm.cpu().numpy().view(np.int32).astype(np.int64) << 32
    keys |= np.arange(keys.size).reshape(keys.shape)
    keys = drop_pillars(keys, least_pixels(printer.least_pillar_mm, pitch))
    keys = fill_pits(keys, least_pixels(printer.least_pit_mm, pitch))
    return torch.from_numpy((keys & 0xFFFFFFFF).ravel()).to(thickness_mm.device)


class _Printable(torch.autograd.Function):
    """Waves of delay about `middle_mm` as a softened thickness that keeps the print rules."""

    @staticmethod
    def forward(context: Any, waves: torch.Tensor, middle_mm: Any, design: Design) -> torch.Tensor:
        wanted = soften(waves).mul_(design.wave_mm).add_(middle_mm)
        bounded = wanted.clamp(design.plates.base_mm, design.max_thickness_mm)
        sources = _printed_from(bounded, design)
        context.kept = wanted.sub_(bounded), sources, design.wave_mm
        return bounded.flatten().index_select(0, sources).view_as(waves)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        excess, sources, wave_mm = context.kept
        pull = torch.zeros_like(excess)
        pull.view(-1).scatter_add_(0, sources, gradient.flatten())
        # A height at its limit may come back, but go no further.
        allowed = (excess * pull).ge_(0)
        return soften(allowed.mul_(pull)).mul_(wave_mm), None, None


class Layers:
    """Every part is in waves of delay, about the middle of a plate's range or about `start`.

    `cell` repeats everywhere, `zones` is its change with distance from the axis, and `pixels` is
    each pixel's own change.
    """

    def __init__(
        self,
        design: Design,
        lattice: Lattice | None,
        values: dict[str, np.ndarray],
        start: np.ndarray | None,
        device: str,
    ):
        self.design, self.lattice = design, lattice
        grid, count = design.grid, design.layer_count
        shapes: dict[str, tuple[int, ...]] = {"pixels": (count, *grid.shape)}
        if lattice:
            sites, radii = lattice.sites(grid)
            self._sites = torch.from_numpy(sites).to(device)
            distance = np.hypot(grid.x_mm, grid.y_mm[:, None]) / design.object_side_mm
            zones = [np.interp(distance, ZONE_RADII, one) for one in np.eye(len(ZONE_RADII))]
            self._zones = torch.tensor(np.array(zones), dtype=torch.float32, device=device)
            shapes |= {"cell": (count, len(radii)), "zones": (count, len(zones), len(radii))}
        self.parts = {
            name: torch.tensor(
                values[name].reshape(shape), dtype=torch.float32, device=device
            ).requires_grad_()
            for name, shape in shapes.items()
            if name in values
        }
        self._shapes, self._device = shapes, device
        self._start = None if start is None else torch.tensor(start, device=device).float()

    def free(self, name: str) -> None:
        """Add a part, unless it is there already or these layers have no lattice for it."""
        if name in self._shapes and name not in self.parts:
            zeros = torch.zeros(self._shapes[name], device=self._device)
            self.parts[name] = zeros.requires_grad_()

    def hold_in_range(self) -> None:
        """Keep a plate's cell within its range, so that softening can't be undone by overshoot."""
        design = self.design
        if design.training.model == "printed" and "cell" in self.parts:
            reach = (design.max_thickness_mm - design.plates.base_mm) / 2 / design.wave_mm
            self.parts["cell"].data.clamp_(-reach, reach)

    def values(self) -> dict[str, np.ndarray]:
        return {name: part.detach().cpu().numpy().copy() for name, part in self.parts.items()}

    def _waves(self, shape: Shape) -> torch.Tensor:
        terms = [fit(self.parts["pixels"], shape)] if "pixels" in self.parts else []
        for name in ("cell", "zones"):
            if name in self.parts:
                sites = fit(self._sites, shape).flatten()
                tiled = self.parts[name].flatten(0, -2).index_select(1, sites)
                tiled = tiled.view(*self.parts[name].shape[:-1], *shape)
                terms.append(tiled if name == "cell" else (tiled * fit(self._zones, shape)).sum(1))
        return sum(terms[1:], terms[0])

    def maps(self, shape: Shape, snapped: bool = False) -> torch.Tensor:
        """The central `shape` of each layer: a screen's phase, or a printable thickness."""
        design, waves = self.design, self._waves(shape)
        start = None if self._start is None else fit(self._start, shape)
        if design.training.model == "thin":
            return 2 * math.pi * waves if start is None else start.add(waves, alpha=2 * math.pi)
        low, high = design.plates.base_mm, design.max_thickness_mm
        middle = (low + high) / 2 if start is None else start
        thickness = _Printable.apply(waves, middle, design)
        if not snapped:
            return thickness
        step = design.printer.layer_height_mm
        levels = (thickness / step).round() * step
        return thickness + (levels - thickness).detach()
