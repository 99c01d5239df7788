import gzip
import hashlib
import struct
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest
from PIL import Image

from fabkit import FabkitError
from fabkit.formats import objects
from fabkit.workflows.evaluate import load_objects

NAME = "train-images-idx3-ubyte.gz"
PICTURES = np.random.default_rng(0).integers(0, 256, (6, 5, 7), np.uint8)
IDX = objects.IDX_IMAGES + struct.pack(">3I", *PICTURES.shape) + PICTURES.tobytes()


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    served = tmp_path / "served" / NAME
    served.parent.mkdir()
    served.write_bytes(gzip.compress(IDX))
    monkeypatch.setitem(objects.MNIST_SHA256, NAME, hashlib.sha256(served.read_bytes()).hexdigest())
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served.parent)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("FABKIT_MNIST_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("FABKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield served
    server.shutdown()
    server.server_close()


def test_mnist_is_downloaded_once(mirror):
    assert np.array_equal(load_objects("mnist").images, PICTURES)
    mirror.unlink()
    assert np.array_equal(load_objects("mnist").images, PICTURES)


def test_a_wrong_or_missing_download_is_not_kept(mirror, tmp_path):
    mirror.write_bytes(b"a login page")
    with pytest.raises(FabkitError, match="checksum"):
        load_objects("mnist")
    mirror.unlink()
    with pytest.raises(FabkitError, match="--data strokes"):
        load_objects("mnist")
    assert not list((tmp_path / "cache").rglob("*.gz"))


def test_the_checksums_are_those_of_the_real_files(test_data):
    for name, checksum in objects.MNIST_SHA256.items():
        assert hashlib.sha256((test_data / "mnist" / name).read_bytes()).hexdigest() == checksum
    assert len(load_objects(test_data / "mnist").split()[0].images) == 50_000


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "not an IDX"), (IDX[:-3], "cut short"), (IDX[:4] + b"\x7f" * 12, "the limit")],
)
def test_a_bad_idx_file_is_named(tmp_path, content, cause):
    (tmp_path / "a.idx").write_bytes(content)
    with pytest.raises(FabkitError, match=rf"a\.idx.*{cause}"):
        load_objects(tmp_path / "a.idx")


def test_pictures_of_a_folder_keep_their_shape_and_sense(tmp_path):
    wide = np.zeros((20, 40), np.uint8)
    wide[:10, :20] = 255
    Image.fromarray(wide).save(tmp_path / "A.PNG")
    (picture,) = load_objects(tmp_path).images
    rows, columns = np.nonzero(picture > 127)
    assert (rows.min(), rows.max(), columns.min(), columns.max()) == (40, 79, 0, 79)


def test_a_preview_beside_the_pictures_leaves_the_fingerprint_alone(tmp_path):
    Image.fromarray(PICTURES[0]).save(tmp_path / "a.png")
    before = load_objects(tmp_path).fingerprint
    Image.fromarray(PICTURES[1]).save(tmp_path / "preview.gif")
    assert load_objects(tmp_path).fingerprint == before


def test_an_array_with_a_gap_is_refused_by_its_number(tmp_path):
    pictures = PICTURES.astype(float)
    pictures[4, 0, 0] = np.nan
    np.save(tmp_path / "a.npy", pictures)
    with pytest.raises(FabkitError, match="picture 4"):
        load_objects(tmp_path / "a.npy")
