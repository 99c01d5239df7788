"""Kits put together from their files alone, without fabkit's own checks of fit."""

import json
from itertools import combinations, pairwise, product

import numpy as np
import pytest
import trimesh
from manifold3d import Manifold, Mesh64

import fabkit

PLATES = ("object", "diffuser", "layer")
TOUCH_MM3 = 0.02


def random_stack(seed):
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    wavelength, index = rng.uniform(0.4, 3), rng.uniform(1.5, 1.8)

    def gap():
        return round(1.2 + wavelength / (index - 1) + rng.uniform(0, pick(0, 5, 40, 130)), 2)

    mount = ("metric", "imperial", "metric-post", "imperial-post")[seed % 4]
    design = fabkit.Design().changed(
        wavelength_mm=wavelength,
        material={"index": index},
        grid={
            "rows": int(rng.integers(16, 40)),
            "columns": int(rng.integers(16, 40)),
            "pitch_mm": rng.uniform(1, 2.2),
        },
        distances={
            "object_to_diffuser_mm": gap() + pick(5, 200),
            "layer_gaps_mm": [gap() for _ in range(rng.integers(1, 5))],
            "last_layer_to_detector_mm": gap(),
        },
        printer={"profile": pick("form3", "form3l", "form4"), "layer_height_mm": pick(0.025, 0.1)},
        parts={
            "diffusers": ["B1"],
            "objects": ["digit:8"],
            "shims_mm": [],
            "surface": pick("terraced", "terraced", "smooth"),
            "pin_mm": pick(2, 3, 4),
            "screw": pick("M2", "M3", "M4"),
            "mount": mount,
            "beam_height_mm": None if "post" in mount else pick(100, 127, 300),
        },
    )
    levels = rng.integers(0, int(design.wave_mm * 10), (design.layer_count, *design.grid.shape))
    return fabkit.Stack(design, 0.6 + 0.1 * levels)


def solid(mesh):
    made = Manifold(Mesh64(np.array(mesh.vertices), np.array(mesh.faces, np.uint64)))
    assert not made.is_empty()
    return made


def z_range(body):
    return body.bounding_box()[2::3]


def overlap(one, other):
    a, b = np.reshape(one.bounding_box(), (2, 3)), np.reshape(other.bounding_box(), (2, 3))
    apart = (np.minimum(a[1], b[1]) - np.maximum(a[0], b[0]) < 1e-4).any()
    return 0 if apart else (one ^ other).volume()


class Assembly:
    def __init__(self, kit):
        self.kit, self.design = kit, fabkit.load_design(kit)
        parts = json.loads((kit / "manifest.json").read_text())["parts"]
        self.roles = {part["name"]: part["role"] for part in parts}
        self.bodies = {
            part["name"]: solid(trimesh.load_mesh(kit / part["file"])).transform(
                np.array(part["placement"])[:3]
            )
            for part in parts
            if part["fitted"]
        }
        self.shown = trimesh.load_scene(kit / "assembly.glb").geometry
        for name in self.shown.keys() - self.bodies.keys():  # pins, screws and nuts
            self.bodies[name] = solid(self.shown[name]).scale((1000,) * 3)

    def having(self, *roles):
        chosen = (body for name, body in self.bodies.items() if self.roles.get(name) in roles)
        return sorted(chosen, key=z_range)


@pytest.fixture(scope="module", params=["form3", "paper", *range(6)])
def assembly(request, tmp_path_factory):
    if request.param == "form3":
        kit = request.getfixturevalue("form3_kit")
    else:
        source = "paper" if request.param == "paper" else random_stack(request.param)
        changes = {"parts": {"diffusers": ["B1"], "objects": ["digit:8"]}}
        kit = tmp_path_factory.mktemp("assembly") / "kit"
        fabkit.build_kit(source, kit, changes=changes, predict=False)
    built = Assembly(kit)
    yield built
    built.bodies.clear()  # manifold3d reports solids that outlive it as leaks


def test_every_part_is_sound_and_lies_on_the_platform(assembly, sound):
    volume = assembly.design.printer.limits.build_volume_mm
    for name, role in assembly.roles.items():
        if role in ("layer", "diffuser") and name != "layer_1" and assembly.design.grid.rows > 99:
            continue  # one full-size relief stands for the others, which are slow to judge
        mesh = sound(assembly.kit / "stl" / f"{name}.stl")
        assert mesh.bounds[0, 2] == 0 and mesh.extents[2] <= volume[2]
        assert (np.sort(mesh.extents[:2]) <= np.sort(volume[:2])).all()


def test_no_two_parts_overlap(assembly):
    for (name, one), (other_name, other) in combinations(assembly.bodies.items(), 2):
        assert overlap(one, other) < TOUCH_MM3, (name, other_name)


def test_both_pins_pass_through_every_plate_and_locate_it(assembly):
    pins = assembly.bodies["pins"]
    left, right = sorted(pins.decompose(), key=lambda pin: pin.bounding_box()[0])
    for plate in (*assembly.having(*PLATES), assembly.bodies["holder"]):
        assert z_range(pins)[1] >= z_range(plate)[1] - 1e-3
        assert overlap(plate, left.translate((0.2, 0, 0))) > TOUCH_MM3
        assert overlap(plate, right.translate((0, 0.2, 0))) > TOUCH_MM3
    assert z_range(pins)[0] < z_range(assembly.having(*PLATES)[0])[0]


def test_each_of_the_seven_wrong_ways_collides(assembly):
    holder = sum(assembly.having("holder"), assembly.bodies["pins"])
    for plate in assembly.having(*PLATES)[:3]:
        # Turning the holder about the plate is the same, and moves fewer triangles.
        middle = np.array([0, 0, np.mean(z_range(plate))])
        for flip, turn in list(product((0, 180), (0, 90, 180, 270)))[1:]:
            wrong = holder.translate(-middle).rotate((0, flip, turn)).translate(middle)
            assert overlap(plate, wrong) > 1, (flip, turn)


def test_the_beam_and_the_scan_are_clear(assembly):
    design, scan = assembly.design, assembly.design.scan
    z = design.detector_z_mm
    sweep = np.subtract((scan.columns, scan.rows), 1) * scan.step_mm + design.parts.detector_body_mm
    beam = Manifold.cube((design.grid.width_mm, design.grid.height_mm, 2000), center=True)
    body = Manifold.cube((*sweep, 200), center=True).translate((0, 0, z + 100))
    for name, part in assembly.bodies.items():
        assert overlap(part, body) < TOUCH_MM3, name
        assert assembly.roles.get(name) in PLATES or overlap(part, beam) < TOUCH_MM3, name


def test_touching_parts_set_the_designs_distances(assembly):
    design = assembly.design
    train = assembly.having(*PLATES, "spacer", "mask")
    for before, after in pairwise(train):
        assert z_range(before)[1] == pytest.approx(z_range(after)[0], abs=1e-3)
    assert overlap(train[-1].translate((0, 0, 0.01)), assembly.bodies["holder"]) > 1

    stencil, *reliefs = assembly.having(*PLATES)
    gauge = sum(trimesh.load_mesh(path).extents[2] for path in assembly.kit.glob("stl/gauge*"))
    planes = [
        z_range(stencil)[1],
        *(z_range(plate)[0] + design.plane_depth_mm for plate in reliefs),
        z_range(reliefs[-1])[1] + gauge,
    ]
    apart = design.distances
    wanted = [apart.object_to_diffuser_mm, *apart.layer_gaps_mm, apart.last_layer_to_detector_mm]
    np.testing.assert_allclose(np.diff(planes), wanted, atol=0.01)


def test_object_and_diffuser_slide_off_while_the_layers_stay_clamped(assembly):
    staying = [*assembly.having("holder"), assembly.bodies["clamp_screws"], assembly.bodies["pins"]]
    for plate, away in product(assembly.having("object", "diffuser"), (1, 12)):
        assert all(overlap(plate, body.translate((0, 0, away))) < TOUCH_MM3 for body in staying)
    assert overlap(assembly.bodies["layer_1"], staying[-2].translate((0, 0, 0.1))) > TOUCH_MM3


def test_the_holder_stands_at_the_beam_height_on_the_tables_holes(assembly):
    parts = assembly.design.parts
    table = min(body.bounding_box()[1] for body in assembly.having("holder"))
    assert table == pytest.approx(-(parts.beam_height_mm or 5 * round(-table / 5)), abs=1e-3)
    bolts = assembly.bodies["table_bolts"].decompose()
    centres = np.array([np.reshape(bolt.bounding_box(), (2, 3)).mean(0)[::2] for bolt in bolts])
    if "post" not in parts.mount:
        holes = (centres - centres[0]) / (25 if parts.mount == "metric" else 25.4)
        assert len(bolts) >= 4
        np.testing.assert_allclose(holes, holes.round(), atol=1e-4)


def test_the_coloured_model_shows_each_part_where_the_manifest_puts_it(assembly):
    for name, mesh in assembly.shown.items():
        placed = assembly.bodies[name].bounding_box()
        np.testing.assert_allclose(mesh.bounds.ravel() * 1000, placed, atol=1e-3)
    colours = {tuple(mesh.visual.material.baseColorFactor) for mesh in assembly.shown.values()}
    assert len(colours) >= 6


def test_the_benchmark_geometry(form3_kit):
    parts = json.loads((form3_kit / "manifest.json").read_text())["parts"]
    flat_faces = [part["placement"][2][3] for part in parts if part["role"] in PLATES[1:]]
    assert flat_faces == [0.9, 2.9, 4.9, 6.9, -1.1]
