import struct

import numpy as np
from PIL import Image

from bayesbound.reproduce import gaussians


def test_gaussians_prints_claims_and_draws_figures_1_and_2(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(gaussians, "GAPS", np.array([0.0, 2.0]))
    monkeypatch.setattr(gaussians, "MIXTURES", {"two": np.array([[0.0], [1.0]])})
    monkeypatch.setattr(gaussians.FDivergence, "NAMES", ("kl",))
    outcome = cli("reproduce", "gaussians", "--seeds", 1, "--rows", 5000, "--out", tmp_path / "new")
    row = next(line.split() for line in outcome.out.splitlines() if line.startswith("  2.0"))
    assert row[1] == "0.1587"
    assert abs(float(row[2]) - 0.1587) < 0.02
    assert "The paper:" in outcome.out
    assert [Image.open(file).format for file in (tmp_path / "new").iterdir()] == ["PNG"] * 2


def test_mnist_prints_claims_and_draws_figures_3_to_6(cli, tmp_path):
    images = np.random.default_rng(0).integers(256, size=(40, 28, 28), dtype=np.uint8)
    for split in ("train", "t10k"):
        header = struct.pack(">4I", 0x803, *images.shape)
        (tmp_path / f"{split}-images-idx3-ubyte").write_bytes(header + images.tobytes())
        labels = struct.pack(">2I", 0x801, 40) + bytes(range(10)) * 4
        (tmp_path / f"{split}-labels-idx1-ubyte").write_bytes(labels)
    options = ("--data", tmp_path, "--out", tmp_path, "--seeds", 2, "--epochs", 1)
    outcome = cli("reproduce", "mnist", *options)
    assert all(text in outcome.out for text in ("under 2%", "Theorem 3", "cross-entropy"))
    assert sorted(file.stem[-1] for file in tmp_path.glob("figure-*.png")) == list("3456")


def test_bad_folders_are_refused_before_any_training(cli, tmp_path):
    (file := tmp_path / "taken").write_text("mine")
    outcome = cli("reproduce", "gaussians", "--out", file)
    assert (outcome.code, file.read_text()) == (2, "mine")
    outcome = cli("reproduce", "mnist", "--data", tmp_path, "--out", tmp_path / "new")
    assert outcome.code == 2
    assert "t10k-labels-idx1-ubyte.gz" in outcome.err
