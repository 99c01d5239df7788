"""The assembly as one coloured glTF scene."""

from collections.abc import Iterable
from pathlib import Path

from fabkit.fabrication.mesh import Mesh

METRES_PER_MM = 1e-3
"""glTF is always in metres."""


def write_glb(path: Path, parts: Iterable[tuple[str, Mesh, tuple[float, float, float]]]) -> None:
    """Each part is a name, a mesh in its place, and a colour from 0 to 1."""
    import trimesh

    scene = trimesh.Scene()
    for name, mesh, colour in parts:
        paint = trimesh.visual.material.PBRMaterial(
            name, baseColorFactor=[*colour, 1.0], metallicFactor=0.0, roughnessFactor=0.7
        )
        visual = trimesh.visual.TextureVisuals(material=paint)
        solid = trimesh.Trimesh(
            mesh.vertices * METRES_PER_MM, mesh.faces, visual=visual, process=False
        )
        scene.add_geometry(solid, node_name=name, geom_name=name)
    path.write_bytes(trimesh.exchange.gltf.export_glb(scene, include_normals=False))
