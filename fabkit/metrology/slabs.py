"""Index and extinction from what plain slabs of several thicknesses transmit."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from fabkit.core.errors import FabkitError

INDEX_RANGE = (1.05, 4.0)
LEAST_NOISE = 0.005
"""In nepers and radians. Few slabs can fit by luck, so the scatter is never taken as smaller."""
RIVAL_CHI_SQUARED, USEFUL_INDEX_SD = 9.0, 0.03


@dataclass(frozen=True, eq=False)
class Slabs:
    thickness_mm: np.ndarray
    amplitude: np.ndarray
    """Of the field, relative to the open beam if `normalised`."""
    phase_rad: np.ndarray | None = None
    """Relative to the open beam, wrapped or not, with either sign for a delay."""
    normalised: bool = True


@dataclass(frozen=True)
class MaterialFit:
    index: float | None
    """None if the readings don't determine it."""
    index_sd: float | None
    extinction: float
    extinction_sd: float
    other_indices: tuple[float, ...]
    """Values that fit about as well. The one nearest the expected index is reported."""
    rms_residual: float
    """In nepers and radians."""


def transmission(
    index: complex | np.ndarray, thickness_mm: np.ndarray, wavelength_mm: float
) -> np.ndarray:
    """Of the field at normal incidence, relative to as much air, echoes included."""
    phase = 2 * np.pi * thickness_mm / wavelength_mm
    reflected = ((index - 1) / (index + 1)) ** 2
    return (
        (1 - reflected)
        * np.exp(1j * (index - 1) * phase)
        / (1 - reflected * np.exp(2j * index * phase))
    )


def _misfit(values: np.ndarray, slabs: Slabs, wavelength_mm: float, sign: int) -> np.ndarray:
    model = transmission(complex(*values), slabs.thickness_mm, wavelength_mm)
    loss = np.log(slabs.amplitude) - np.log(np.abs(model) + 1e-300)
    loss -= 0 if slabs.normalised else loss.mean()
    if slabs.phase_rad is None:
        return loss
    return np.append(loss, np.angle(np.exp(1j * sign * slabs.phase_rad) * model.conj()))


def fit_material(slabs: Slabs, wavelength_mm: float, expected_index: float) -> MaterialFit:
    """Every local minimum is followed, since phase and echoes both repeat with the index."""
    count = len(slabs.thickness_mm)
    if len(np.unique(slabs.thickness_mm)) < (
        2 if slabs.phase_rad is None or not slabs.normalised else 1
    ):
        raise FabkitError("too few slabs: power alone needs two thicknesses or more")
    depth = 2 * np.pi * slabs.thickness_mm / wavelength_mm
    loss = -np.log(slabs.amplitude)
    extinction = float(
        np.clip(np.polyfit(depth, loss, 1)[0] if np.ptp(depth) else loss[0] / depth[0], 1e-4, 0.9)
    )
    trials = np.linspace(
        *INDEX_RANGE, int(np.clip(np.ptp(INDEX_RANGE) * depth.max() * 6, 100, 4000))
    )
    fits = []
    for sign in (1,) if slabs.phase_rad is None else (1, -1):
        settings = slabs, wavelength_mm, sign
        cost = np.array(
            [(_misfit(np.array([n, extinction]), *settings) ** 2).sum() for n in trials]
        )
        dips = np.flatnonzero(
            (cost <= np.append(cost[1:], np.inf)) & (cost <= np.append(np.inf, cost[:-1]))
        )
        for dip in dips[np.argsort(cost[dips])][:30]:
            bounds = (INDEX_RANGE[0], 0), (INDEX_RANGE[1], 1)
            fits.append(
                least_squares(_misfit, [trials[dip], extinction], bounds=bounds, args=settings)
            )
    readings = count * (1 + (slabs.phase_rad is not None)) - (not slabs.normalised)
    least = min(fit.cost for fit in fits)
    noise = max(LEAST_NOISE, np.sqrt(2 * least / max(1, readings - 2)))
    rivals = [fit for fit in fits if 2 * (fit.cost - least) < RIVAL_CHI_SQUARED * noise**2]
    best = min(rivals, key=lambda fit: abs(fit.x[0] - expected_index))
    deviations = noise * np.sqrt(
        np.abs(np.diag(np.linalg.inv(best.jac.T @ best.jac + 1e-9 * np.eye(2))))
    )
    others = sorted({round(float(f.x[0]), 3) for f in rivals if abs(f.x[0] - best.x[0]) > 0.005})
    if slabs.phase_rad is None and (readings < 5 or others or deviations[0] > USEFUL_INDEX_SD):
        return _extinction_alone(slabs, wavelength_mm, expected_index)
    return MaterialFit(
        float(best.x[0]),
        float(deviations[0]),
        float(best.x[1]),
        float(deviations[1]),
        tuple(others),
        float(np.sqrt(np.mean(best.fun**2))),
    )


def _extinction_alone(slabs: Slabs, wavelength_mm: float, index: float) -> MaterialFit:
    """The slope of loss against thickness. The unknown echoes count as error."""
    depth, loss = 2 * np.pi * slabs.thickness_mm / wavelength_mm, -np.log(slabs.amplitude)
    weights = (depth - depth.mean()) / ((depth - depth.mean()) ** 2).sum()
    extinction = max(0.0, float(weights @ loss))
    rest = loss - loss.mean() - extinction * (depth - depth.mean())
    echo = ((index - 1) / (index + 1)) ** 2 * np.exp(-2 * extinction * depth) / np.sqrt(2)
    noise = max(LEAST_NOISE, np.sqrt(rest @ rest / max(1, len(rest) - 2)))
    deviation = float(np.linalg.norm(weights * np.maximum(echo, noise)))
    return MaterialFit(None, None, extinction, deviation, (), float(np.sqrt(np.mean(rest**2))))
