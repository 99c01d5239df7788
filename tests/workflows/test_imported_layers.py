import h5py
import numpy as np
import pytest
import scipy.io
import tifffile
from PIL import Image

import fabkit

DESIGN = fabkit.Design()
PHASE = np.random.default_rng(0).uniform(0, 2 * np.pi, (3, 8, 12))


def imported(sources, unit="rad", **options):
    return fabkit.import_layers(DESIGN, fabkit.Imported(sources, unit, **options))


def matlab(folder):
    scipy.io.savemat(folder / "a.mat", {"phi": np.moveaxis(PHASE, 0, -1), "lambda": 0.75})
    return [folder / "a.mat"], []


def state_dict(folder):
    import torch

    weights = {f"net.{9 + n}.phase": torch.tensor(map_)[None, None] for n, map_ in enumerate(PHASE)}
    torch.save(weights | {"kernel": torch.ones(4, 4)}, folder / "a.pt")
    return [folder / "a.pt"], ["net.*"]


def hdf5(folder):
    with h5py.File(folder / "a.h5", "w") as file:
        file["design/phase"], file["design/amplitude"] = PHASE, PHASE * 0
    return [folder / "a.h5"], ["phase"]


def numbered_text(folder):
    for number, layer in enumerate(PHASE, 9):
        np.savetxt(folder / f"layer{number}.csv", layer, delimiter=",")
    return sorted(folder.iterdir()), []  # as a shell lists them: 10, 11, 9


def tiff(folder):
    for number, layer in enumerate(PHASE):
        tifffile.imwrite(folder / f"{number}.tif", layer)
    return sorted(folder.iterdir()), []


def png(folder):
    for number, layer in enumerate(PHASE):
        grey = np.rint(layer / (2 * np.pi) * 65535).astype(np.uint16)
        Image.fromarray(grey).save(folder / f"{number}.png")
    return sorted(folder.iterdir()), []


@pytest.mark.parametrize("write", [matlab, state_dict, hdf5, numbered_text, tiff, png])
def test_layers_keep_their_order_and_orientation(tmp_path, write):
    files, keys = write(tmp_path)
    stack, warnings = imported(files, keys=keys)
    np.testing.assert_allclose(stack.phase_rad, PHASE, atol=1e-4)
    assert "3 x 8 x 12" in warnings[-1]


def test_files_without_numbers_keep_the_order_given_whatever_their_case(tmp_path):
    files = [tmp_path / name for name in ("Near.npy", "Then.npy", "far.npy")]
    for file, layer in zip(files, PHASE, strict=True):
        np.save(file, layer)
    np.testing.assert_allclose(imported(files)[0].phase_rad, PHASE, atol=1e-4)


@pytest.mark.parametrize(("unit", "turn"), [("deg", 360), ("cycles", 1)])
def test_phase_units_agree(unit, turn):
    stack, _ = imported([PHASE / (2 * np.pi) * turn], unit)
    np.testing.assert_allclose(stack.thickness_mm, imported([PHASE])[0].thickness_mm)


@pytest.mark.parametrize(
    ("unit", "scale", "floor"), [("mm", 1, 0.6), ("um", 1e3, 0), ("m", 1e-3, 0.5)]
)
def test_heights_stand_on_the_base(unit, scale, floor):
    relief = 0.05 * (np.arange(48).reshape(6, 8) % 21)
    stack, _ = imported([(relief + floor) * scale], unit)
    np.testing.assert_allclose(stack.thickness_mm[0], 0.6 + relief)


@pytest.mark.parametrize(
    ("sources", "unit", "options", "cause"),
    [
        ([PHASE], None, {}, "--unit is needed"),
        ([PHASE[0], PHASE[0].T], "rad", {}, "has the shape"),
        ([PHASE * 1e-4], "mm", {}, "would be flat"),
        ([PHASE], "m", {}, "is their unit really m"),
        ([np.where(PHASE[1, 2, 3] == PHASE, np.nan, PHASE)], "rad", {}, "layer 2.*row 2, column 3"),
        ([PHASE], "rad", {"wavelength_mm": 2.14}, r"--gap\).*at least 3.8"),
    ],
)
def test_doubtful_layers_are_refused(sources, unit, options, cause):
    with pytest.raises(fabkit.FabkitError, match=cause):
        imported(sources, unit, **options)


def test_several_candidates_are_listed(tmp_path):
    files, _ = hdf5(tmp_path)
    with pytest.raises(fabkit.FabkitError, match=r"design/amplitude .*design/phase .*--key"):
        imported(files)


def cell_array():
    cell = np.empty((1, 3), object)
    cell[0] = list(PHASE)
    return cell


def test_a_cell_array_is_a_stack_whose_cells_count_from_one(tmp_path):
    scipy.io.savemat(path := tmp_path / "a.mat", {"masks": cell_array(), "lambda": 0.75})
    for keys in ((), "masks", "masks.*", ["masks{1}", "masks{2}", "masks.2"]):
        np.testing.assert_array_equal(imported(path, keys=keys)[0].phase_rad, PHASE)
    np.testing.assert_array_equal(fabkit.read_array(path, "masks{2}"), PHASE[1])


def test_layers_in_memory_need_no_list():
    import torch

    for given in (PHASE, cell_array(), torch.nn.Parameter(torch.tensor(PHASE)), PHASE.tolist()):
        np.testing.assert_array_equal(imported(given)[0].phase_rad, PHASE)


def test_walls_that_were_designed_can_be_kept_and_moving_them_is_told():
    cliff = np.where(np.arange(12) < 6, 0.1, 6.0) * np.ones((8, 1))
    moved, warnings = imported(cliff)
    assert np.ptp(moved.thickness_mm) < 0.11 and "--no-rewrap" in warnings[0]
    kept, warnings = imported(cliff, rewrap=False)
    wanted = 0.6 + cliff / (2 * np.pi) * 0.75 / 0.74
    np.testing.assert_allclose(kept.thickness_mm[0], wanted, atol=0.025)
    assert not any("rewrap" in warning for warning in warnings)
