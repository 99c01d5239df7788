import numpy as np
import pytest
import torch

from fabkit.core.grid import Grid
from fabkit.core.relief import narrow_pillars, narrow_pits
from fabkit.training.cells import Lattice
from fabkit.training.layers import Layers


@pytest.mark.parametrize("shape", [(48, 60), (47, 61)])
@pytest.mark.parametrize("hexagonal", [False, True])
def test_cells_repeat_and_mirror_about_the_axis(shape, hexagonal):
    sites, radii = Lattice(14, hexagonal).sites(Grid(rows=shape[0], columns=shape[1]))
    down, across = (12, 7) if hexagonal else (14, 0)
    assert (sites == sites[::-1, ::-1]).all() and (sites == sites[::-1]).all()
    assert (sites[:, 14:] == sites[:, :-14]).all()
    assert (sites[down:, across:] == sites[:-down, : shape[1] - across]).all()
    assert radii[sites[shape[0] // 2, shape[1] // 2]] == radii.min() < 1


@pytest.mark.parametrize(("pit", "pillar"), [(2, 1), (3, 1), (1, 3)])
def test_any_parameters_give_plates_that_can_be_printed(small_design, pit, pillar):
    design = small_design.changed(
        printer={"least_wall_mm": 0.29 * pillar, "least_hole_mm": 0.29 * pit}
    )
    wild = {"pixels": np.random.default_rng(0).normal(0, 1, (2, 48, 60))}
    plates = Layers(design, None, wild, None, "cpu").maps((48, 60), snapped=True).detach().numpy()
    levels = np.rint(plates / 0.05)
    assert plates == pytest.approx(levels * 0.05, abs=1e-6)
    assert 12 <= levels.min() < levels.max() <= 34
    assert not narrow_pits(levels, pit).any() and not narrow_pillars(levels, pillar).any()


def test_the_print_rules_pass_on_the_gradient_of_finite_differences(small_design):
    design = small_design.changed(printer={"least_wall_mm": 0.5})
    rng = np.random.default_rng(0)
    pixels, way, weight = rng.normal(0, 0.1, (3, 2, 48, 60))

    def merit(values):
        layers = Layers(design, None, {"pixels": values}, None, "cpu")
        return (layers.maps((48, 60)) * torch.tensor(weight)).sum(), layers.parts["pixels"]

    total, part = merit(pixels)
    total.backward()
    way = np.abs(way) * part.grad.sign().numpy() * 1e-3
    change = (merit(pixels + way)[0] - merit(pixels - way)[0]).item() / 2
    assert change == pytest.approx((part.grad.numpy() * way).sum(), rel=0.01)


def test_a_height_at_its_limit_is_drawn_back_but_not_pushed_on(small_design):
    for sign, moves in ((1, True), (-1, False)):
        layers = Layers(small_design, None, {"pixels": np.full((2, 48, 60), 2.0)}, None, "cpu")
        (sign * layers.maps((48, 60))).sum().backward()
        assert layers.parts["pixels"].grad.any() == moves
