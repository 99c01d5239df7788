"""The images that a kit should form, to set beside those measured."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fabkit.core.errors import FabkitError
from fabkit.core.progress import Progress
from fabkit.core.scan import Scan
from fabkit.core.stack import Stack
from fabkit.metrology.correlation import pearson
from fabkit.metrology.reference import Reference
from fabkit.workflows.experiment_scans import Bench, Measured
from fabkit.workflows.sources import load_stack

MOST_PREDICTIONS = 60
NO_DIFFUSER = ("", "none", "no", "-")


def _seed(kit: str, diffuser: str) -> int | None:
    """A diffuser goes by its name in the kit or by its seed."""
    from fabkit.workflows.kit_contents import kit_diffuser_seeds

    if diffuser.lower() in NO_DIFFUSER:
        return None
    named = kit_diffuser_seeds(Path(kit)) if Path(kit, "stl").is_dir() else {}
    for name, seed in named.items():
        if name.lower() == diffuser.lower().removeprefix("diffuser_"):
            return seed
    if not diffuser.isdecimal():
        raise FabkitError(
            f"diffuser '{diffuser}' is not a seed or one of the kit's ({', '.join(named)})"
        )
    return int(diffuser)


def _image(stack: Stack, target: Reference, seed: int | None) -> Reference:
    from fabkit.core.detector import Detector
    from fabkit.workflows.evaluate import predict_images

    grid = stack.design.grid
    on_pixels = Detector(target.picture, grid.pitch_mm, grid.pitch_mm)
    amplitude = np.nan_to_num(on_pixels.read(grid.x_mm[None, :], grid.y_mm[:, None])).clip(0)
    image = predict_images(stack, amplitude[None] / amplitude.max(), [seed])[0]
    return Reference.of_object(np.asarray(image, float), grid.pitch_mm, stack.design.scan)


def predict_scans(
    bench: Bench, scans: list[Measured], progress: Progress
) -> tuple[dict[int, tuple[str, Scan]], list[str]]:
    """Captions and predicted scans by place in `scans`, and warnings. Fills in `pcc_predicted`."""
    cases: dict[tuple[str, str, str], list[int]] = {}
    for index, item in enumerate(scans):
        if item.row["kit"] and item.seen is not None:
            cases.setdefault((item.row["kit"], item.source, item.row["diffuser"] or ""), []).append(
                index
            )
    stacks: dict[str, Stack] = {}
    predicted, warnings = {}, []
    if len(cases) > MOST_PREDICTIONS:
        warnings.append(
            f"predicted only {MOST_PREDICTIONS} of {len(cases)} pairs of object and diffuser"
        )
    chosen = list(cases.items())[:MOST_PREDICTIONS]
    for done, ((kit, source, diffuser), members) in enumerate(chosen):
        progress("predicting images", done / len(chosen))
        try:
            stacks[kit] = stacks.get(kit) or load_stack(kit)
            first = scans[members[0]].scan
            assert first is not None
            target, seed = (
                bench.load_reference(source, kit, first, bench.options)[0],
                _seed(kit, diffuser),
            )
            if not target.dark_beyond:  # another scan is not an object
                continue
            image = _image(stacks[kit], target, seed)
        except FabkitError as error:
            warnings.append(f"no predicted image: {error}")
            continue
        caption = f"predicted, {'no diffuser' if seed is None else f'diffuser {diffuser}'}"
        for item, index in ((scans[index], index) for index in members):
            assert item.scan is not None
            values, seen = (
                item.placement.seen(picture, *item.scan.points_mm) for picture in (image, target)
            )
            # Without the scan's diffuser the figure would belong to another experiment.
            if diffuser:
                item.row["pcc_predicted"] = pearson(
                    np.where(item.scan.measured, values, np.nan), seen
                )
            predicted[index] = caption, replace(item.scan, values=values)
    return predicted, list(dict.fromkeys(warnings))
