import pickle

import numpy as np
import pytest

import crl
from crl.core import archive


def test_a_tree_comes_back_exactly(tmp_path):
    rng = np.random.default_rng(0)
    array = rng.random((2, 3), np.float32)
    archive.save(
        tmp_path / "a.npz", {"rng": rng.bit_generator.state, "rest": [array, np.int64(3), None, 0.1]}
    )
    tree = archive.load(tmp_path / "a.npz")
    assert tree["rng"] == rng.bit_generator.state
    np.testing.assert_array_equal(tree["rest"][0], array, strict=True)
    assert tree["rest"][1:] == [3, None, 0.1]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def fill_the_disk():
        with archive.atomically(tmp_path / "a") as file:
            file.write(b"half")
            raise OSError(28, "No space left on device")

    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(crl.RunError, match="No space left"):
        fill_the_disk()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_truncated_file_and_a_pickle_are_refused(tmp_path):
    path = tmp_path / "a.npz"
    archive.save(path, {"x": np.arange(1000)})
    np.save(array := tmp_path / "a.npy", np.arange(3))
    for content in (path.read_bytes()[:4000], b"", pickle.dumps({"tree": 1}), array.read_bytes()):
        path.write_bytes(content)
        with pytest.raises(crl.InputError, match="damaged"):
            archive.load(path)
