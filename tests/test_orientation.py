import numpy as np

import fabkit
from fabkit.workflows.surface_part import read_part


def test_a_chiral_pattern_keeps_its_hand_from_phase_to_mesh_to_scan_to_analysis(tmp_path):
    """Three lenses in an L. The widest is at the top left of the map, so at -x and +y."""
    design = fabkit.Design().changed(
        grid={"rows": 80, "columns": 100},
        distances={"layer_gaps_mm": [2], "last_layer_to_detector_mm": 12},
        scan={"rows": 40, "columns": 50, "step_mm": 0.6},
    )
    rows, columns = np.indices((80, 100)) + 0.5
    phase, spots = np.zeros((80, 100)), np.zeros((80, 100))
    for row, column, radius in ((19, 21, 14), (61, 21, 10), (61, 61, 10)):
        r = np.hypot(rows - row, columns - column)
        phase += np.pi * 0.3**2 * (radius**2 - r**2).clip(0) / (0.75 * 12)
        spots += radius**2 * np.exp(-((r / 3) ** 2))
    np.save(tmp_path / "spots.npy", spots)

    layers = fabkit.Imported([phase], "rad")
    fabkit.build_kit(design, tmp_path / "kit", layers=layers, only="layer_1", predict=False)
    printed = fabkit.Stack(design, read_part(tmp_path / "kit/stl/layer_1.stl").thickness_mm[None])
    (image,) = fabkit.predict_images(printed, np.ones((1, 80, 100)), [None])
    fabkit.write_scan(tmp_path / "scan.csv", fabkit.simulate_scan(image, design.grid, design.scan))

    found = fabkit.inspect_scan(tmp_path / "scan.csv")
    assert np.allclose((found["peak_x_mm"], found["peak_y_mm"]), (-8.7, 6.3), atol=0.01)
    straight, mirrored = (
        fabkit.measure_pcc(
            tmp_path / "scan.csv", tmp_path / "spots.npy", options, reference_step_mm=0.3
        )
        for options in (fabkit.ScanOptions(), fabkit.ScanOptions(flip="x"))
    )
    assert straight["pcc"] > 0.7 and mirrored["pcc"] < 0.1
    assert "flip" in mirrored["better_orientation"]
