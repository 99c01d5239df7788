"""3MF: one named part, in millimetres.

Written here because lib3mf stamps each file with random identifiers, and a kit must repeat byte for
byte. Attributes are padded to one width, so that NumPy can lay out a million of them at once.
"""

import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import quoteattr

import numpy as np

from fabkit.fabrication.mesh import Mesh

SCHEMAS = "http://schemas.openxmlformats.org/package/2006"
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
MODEL = "3D/3dmodel.model"
PACKAGE = {
    "[Content_Types].xml": f'<Types xmlns="{SCHEMAS}/content-types">'
    '<Default Extension="rels" '
    'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Default Extension="model" '
    'ContentType="application/vnd.ms-package.3dmanufacturing-3dmodel+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{SCHEMAS}/relationships">'
    f'<Relationship Target="/{MODEL}" Id="rel0" '
    'Type="http://schemas.microsoft.com/3dmanufacturing/2013/01/3dmodel"/></Relationships>',
}


def _elements(tag: str, names: tuple[str, ...], words: np.ndarray, chosen: np.ndarray) -> bytes:
    """One element for each row of `chosen`, whose attributes are those of the byte strings."""
    quoted = np.strings.add(words, b'"')
    width = int(np.strings.str_len(quoted).max())
    padded = np.strings.ljust(quoted, width).astype(f"S{width}")
    blank = "#" * width
    template = f"<{tag} " + " ".join(f'{name}="{blank}' for name in names) + "/>"
    lines = np.tile(np.frombuffer(template.encode(), np.uint8), (len(chosen), 1))
    for name, rows in zip(names, chosen.T, strict=True):
        start = template.index(blank, template.index(f" {name}="))
        lines[:, start : start + width] = padded.take(rows).view(np.uint8).reshape(-1, width)
    return lines.tobytes()


def _model(mesh: Mesh, name: str) -> Iterator[bytes]:
    yield (
        f'{DECLARATION}<model unit="millimeter" xml:lang="en" '
        'xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02"><resources>'
        f'<object id="1" type="model" name={quoteattr(name)}><mesh><vertices>'
    ).encode()
    values, chosen = np.unique(mesh.vertices, return_inverse=True)
    decimals = np.array([np.format_float_positional(value, trim="-") for value in values], "S")
    yield _elements("vertex", ("x", "y", "z"), decimals, chosen.reshape(-1, 3))
    yield b"</vertices><triangles>"
    indices = np.arange(len(mesh.vertices)).astype("S10")
    yield _elements("triangle", ("v1", "v2", "v3"), indices, mesh.faces)
    onto_platform = " ".join(f"{0 - low:.4f}" for low in mesh.bounds_mm[0])
    yield (
        "</triangles></mesh></object></resources><build>"
        f'<item objectid="1" transform="1 0 0 0 1 0 0 0 1 {onto_platform}"/></build></model>'
    ).encode()


def write_3mf(path: Path, mesh: Mesh, name: str) -> None:
    members = {member: (DECLARATION + text).encode() for member, text in PACKAGE.items()}
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in (members | {MODEL: b"".join(_model(mesh, name))}).items():
            archive.writestr(zipfile.ZipInfo(member), data, zipfile.ZIP_DEFLATED, compresslevel=1)
