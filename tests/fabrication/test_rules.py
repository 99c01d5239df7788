"""Each check must catch the fault that it is there for."""

import numpy as np
import pytest

import fabkit
from fabkit.fabrication.compensation import Compensation
from fabkit.fabrication.fit import Body, fit_faults
from fabkit.fabrication.inspection import inspect_part
from fabkit.fabrication.layout import lay_out
from fabkit.fabrication.limits import fine_features
from fabkit.fabrication.mesh import Mesh, joined
from fabkit.fabrication.solids import block, mesh_of, translation
from fabkit.fabrication.soundness import solid_faults

DESIGN = fabkit.Design()
CUBE = mesh_of(block((0, 0, 0), (1, 1, 1)))


def slab():
    return block((0, 0, 0), (10, 10, 5))


def two_cubes(*offset):
    return joined([CUBE, CUBE.placed(translation(*offset))])


@pytest.mark.parametrize(
    ("mesh", "fault"),
    [
        (Mesh(CUBE.vertices, CUBE.faces[1:]), "open edges"),
        (Mesh(CUBE.vertices, CUBE.faces[:, ::-1]), "point inwards"),
        (Mesh(CUBE.vertices, np.vstack([CUBE.faces[0, ::-1], CUBE.faces[1:]])), "opposite ways"),
        (Mesh(CUBE.vertices * (1, 1, 0), CUBE.faces), "no area"),
        (two_cubes(1, 1, 0), "more than two faces"),
        (two_cubes(1, 1, 1), "pinches"),
        (two_cubes(3, 0, 0), "loose pieces"),
    ],
)
def test_unsound_meshes_are_named(mesh, fault):
    assert fault in solid_faults(mesh)[0]
    assert not solid_faults(CUBE)


# Solids are made inside the tests, since manifold3d reports those alive at exit as leaks.
def findings_for(solid):
    return inspect_part(mesh_of(solid), "spacer", Compensation(), lay_out(DESIGN).frame)[0]


@pytest.mark.parametrize(
    ("solid", "fault"),
    [
        (lambda: block((0, 0, 0), (150, 10, 5)), "150 x 10 x 5 mm is too large"),
        (lambda: slab() + block((2, 4, 0), (8, 4.1, 8)), "a wall at (5, 4.05, 6.5) mm is thinner"),
        (lambda: slab() - block((4, -1, 0.1), (6, 11, 6)), "0.1 mm thick at"),
        (lambda: slab() - block((4, 4, 2), (6, 6, 3)), "sealed cavities"),
    ],
)
def test_what_cannot_print_is_a_fault(solid, fault):
    assert fault in findings_for(solid()).faults[0]


@pytest.mark.parametrize(
    ("solid", "warning"),
    [
        (lambda: slab() - block((4, 4, -1), (4.3, 4.3, 6)), "may fill"),
        (lambda: slab() - block((2, 2, 1), (8, 8, 6)), "no drain"),
        (lambda: block((0, 0, 0), (10, 10, 1.025)), "between the 0.05 mm print layers"),
    ],
)
def test_what_may_print_badly_is_a_warning(solid, warning):
    found = findings_for(solid())
    assert not found.faults and warning in found.warnings[0]
    assert not findings_for(slab()).warnings


def test_pits_and_pillars_are_counted_against_the_printers_limits():
    thickness = np.ones((12, 12))
    thickness[2, 2] = thickness[6:8, 2:4] = 0.6
    thickness[2, 8] = 1.5
    assert fine_features(thickness, 0.3, DESIGN.printer) == (1, 0)
    assert fine_features(thickness, 0.15, DESIGN.printer) == (5, 1)
    assert fine_features(thickness, 0.5, DESIGN.printer) == (0, 0)


def plain_plate(name, role, z):
    return Body(name, role, block((-40, -40, 0), (40, 40, 2)), translation(z=z))


@pytest.mark.parametrize(
    ("other", "fault"),
    [
        (lambda: plain_plate("b", "layer", 1.5), "a and b overlap"),
        (lambda: plain_plate("b", "layer", 2.1), "a is 0.100 mm too short to meet b"),
        (lambda: plain_plate("b", "spacer", 2), "b is in the way of the beam"),
        (lambda: plain_plate("b", "holder", 20), "b is in the way of the scan"),
        (lambda: plain_plate("b", "layer", 2), "a also fits turned by 180 degrees"),
    ],
)
def test_misfits_are_found(other, fault):
    assert any(
        fault in found for found in fit_faults([plain_plate("a", "layer", 0), other()], DESIGN)
    )
