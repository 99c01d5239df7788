"""The images that a kit should form, to set beside those measured."""

from dataclasses import replace
from functools import cache

import numpy as np

from fabkit.core.detector import Detector
from fabkit.core.errors import FabkitError
from fabkit.core.progress import Progress
from fabkit.core.scan import Scan
from fabkit.core.stack import Stack
from fabkit.metrology.correlation import pearson
from fabkit.metrology.reference import Reference
from fabkit.metrology.registration import Placement
from fabkit.workflows.experiment_scans import Measured, Measurer
from fabkit.workflows.sources import load_stack

MOST_PREDICTIONS = 60
NO_DIFFUSER = ("", "none", "no", "-")


def _seed(named: dict[str, int], diffuser: str) -> int | None:
    """A diffuser goes by its name in the kit or by its seed."""
    if diffuser.lower() in NO_DIFFUSER:
        return None
    for name, seed in named.items():
        if name.lower() == diffuser.lower().removeprefix("diffuser_"):
            return seed
    if not diffuser.isdecimal():
        raise FabkitError(
            f"diffuser '{diffuser}' is not a seed or one of the kit's ({', '.join(named)})"
        )
    return int(diffuser)


def _image(stack: Stack, target: Reference, seed: int | None) -> Reference:
    from fabkit.workflows.evaluate import predict_images

    grid = stack.design.grid
    on_pixels = Detector(target.picture, grid.pitch_mm, grid.pitch_mm)
    amplitude = np.nan_to_num(on_pixels.read(grid.x_mm[None, :], grid.y_mm[:, None])).clip(0)
    objects = amplitude[None] / amplitude.max()
    image = predict_images(stack.with_printed_diffusers(), objects, [seed])[0]
    return Reference.of_object(np.asarray(image, float), grid.pitch_mm, stack.design.scan)


def _on_scan(item: Measured, image: Reference, target: Reference) -> tuple[Scan, float]:
    """The predicted scan and its PCC. Only a stage with its own origin moves the prediction."""
    assert item.scan is not None
    scan, place = item.scan, item.placement
    place = place if place.is_far(scan) else Placement()
    values, seen = (place.seen(picture, *scan.points_mm) for picture in (image, target))
    return replace(scan, values=values), pearson(np.where(scan.measured, values, np.nan), seen)


def predict_scans(
    measurer: Measurer, scans: list[Measured], progress: Progress
) -> tuple[dict[int, tuple[str, Scan]], list[str]]:
    """Captions and predicted scans by place in `scans`, and warnings. Fills in `pcc_predicted`."""
    cases: dict[tuple[str, str, str], list[int]] = {}
    for index, item in enumerate(scans):
        if item.row["kit"] and item.source:
            case = item.row["kit"], item.source, item.row["diffuser"] or ""
            cases.setdefault(case, []).append(index)
    stack_of, predicted, warnings = cache(load_stack), {}, []
    chosen = list(cases.items())[:MOST_PREDICTIONS]
    if len(cases) > len(chosen):
        warnings.append(f"predicted {len(chosen)} of {len(cases)} pairs of object and diffuser")
    for done, ((kit, source, diffuser), members) in enumerate(chosen):
        progress("predicting images", done / len(chosen))
        first = scans[members[0]].scan
        assert first is not None
        try:
            target, _ = measurer.load_reference(source, kit, first, measurer.options)
            seed = _seed(measurer.diffuser_seeds(kit), diffuser)
            image = _image(stack_of(kit), target, seed)
        except FabkitError as error:
            warnings.append(f"no predicted image: {error}")
            continue
        caption = f"predicted, {'no diffuser' if seed is None else f'diffuser {diffuser}'}"
        for index in members:
            scan, pcc = _on_scan(scans[index], image, target)
            predicted[index] = caption, scan
            # Without the scan's diffuser the figure would belong to another experiment.
            scans[index].row["pcc_predicted"] = pcc if diffuser else None
    return predicted, list(dict.fromkeys(warnings))
