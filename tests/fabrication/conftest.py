import lib3mf
import numpy as np
import pytest
import trimesh

import fabkit


@pytest.fixture(scope="session")
def sound():
    """Have trimesh and lib3mf judge a written file, and return it as trimesh read it."""

    def judge(path):
        mesh = trimesh.load_mesh(path)
        assert mesh.is_watertight and mesh.is_winding_consistent, path
        assert mesh.volume > 0 and mesh.body_count == 1, path
        assert mesh.area_faces.min() > 1e-10, path
        model = lib3mf.get_wrapper().CreateModel()
        model.QueryReader("stl").ReadFromFile(str(path))
        objects = model.GetMeshObjects()
        assert objects.MoveNext() and objects.GetCurrentMeshObject().IsManifoldAndOriented(), path
        return mesh

    return judge


@pytest.fixture(scope="session")
def form3_kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("form3") / "kit"
    changes = {"parts": {"diffusers": ["B1"]}}
    return fabkit.build_kit("form3", folder, changes=changes, predict=False).folder


@pytest.fixture(scope="session")
def tops():
    """The height at which a ray from above meets a small mesh, by brute force."""

    def heights(mesh, points):
        a, b, c = mesh.triangles[mesh.face_normals[:, 2] > 0.01].swapaxes(0, 1)
        sides = np.stack([b - a, c - a], -1)
        weights = np.linalg.solve(sides[:, :2], (points[:, None] - a[:, :2])[..., None])[..., 0]
        inside = (weights >= -1e-9).all(-1) & (weights.sum(-1) <= 1 + 1e-9)
        return np.where(inside, a[:, 2] + (weights * sides[:, 2]).sum(-1), 0).max(1)

    return heights
