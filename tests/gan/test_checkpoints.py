"""Each `version_N` holds one epoch on `IMAGES` by the code of its time, and what that code drew.

Version 1 is from bayesbound 0.1.0. Version 2 has `augment` and `smooth` on, and 3 `smooth` alone.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from bayesbound import InputError, gan

CHECKPOINT = "checkpoint.safetensors"
IMAGES = (np.arange(40 * 64).reshape(40, 8, 8) * 37 % 251).astype(np.uint8)


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(Path(__file__).with_name("version_1"), tmp_path / "old")


@pytest.fixture
def new(tmp_path):
    return gan.train(IMAGES, tmp_path / "new", epochs=1, width=4).folder


def contents(folder):
    with safe_open(folder / CHECKPOINT, "pt") as file:
        record = json.loads(file.metadata()["bayesbound.gan"])
    return {name: t.clone() for name, t in load_file(folder / CHECKPOINT).items()}, record


def write(folder, tensors, record):
    save_file(tensors, folder / CHECKPOINT, {"bayesbound.gan": json.dumps(record)})


@pytest.mark.parametrize("version", [1, 2, 3])
def test_each_version_samples_and_resumes_as_it_did(version, tmp_path, monkeypatch):
    old = shutil.copytree(Path(__file__).with_name(f"version_{version}"), tmp_path / "old")
    monkeypatch.setattr("bayesbound.nn.hardware.bfloat16_is_faster", lambda device: False)
    expected = np.load(old / "expected.npz")
    assert contents(old)[1]["version"] == version
    assert np.allclose(gan.sample(old, 4, device="cpu"), expected["sampled"], rtol=0, atol=1)

    run = gan.train(IMAGES, old, epochs=3, resume=True, device="cpu")
    assert [epoch.steps for epoch in run.history] == [2, 4, 6]
    resumed = gan.sample(old, 4, last=True, device="cpu")
    assert np.allclose(resumed, expected["resumed"], rtol=0, atol=1)
    assert not np.allclose(resumed, expected["sampled"], rtol=0, atol=1)
    assert "checksum" in contents(old)[1]


@pytest.mark.parametrize("version", ["old", "new"])
def test_zeroed_weights_neither_sample_nor_resume(request, version):
    folder = request.getfixturevalue(version)
    tensors, record = contents(folder)
    tensors["discriminator.head.weight"].zero_()
    write(folder, tensors, record)
    with pytest.raises(InputError, match="damaged"):
        gan.sample(folder)
    with pytest.raises(InputError, match="damaged"):
        gan.train(IMAGES, folder, epochs=2, resume=True)


def test_any_change_is_refused(new):
    path, (tensors, record) = new / CHECKPOINT, contents(new)
    sound = path.read_bytes()
    write(new, tensors, record)
    assert gan.load_run(new).epochs == 1
    for damage in (
        lambda: path.write_bytes(sound[:-1] + bytes([sound[-1] ^ 1])),
        lambda: path.write_bytes(sound[:-10]),
        lambda: write(new, tensors, record | {"epochs": 7}),
        lambda: write(new, tensors, record | {"version": 1}),
        lambda: write(new, {}, record),
        lambda: save_file({"other": torch.ones(1)}, path),
        lambda: torch.save({"pickled": torch.ones(1)}, path),
    ):
        damage()
        with pytest.raises(InputError, match="damaged"):
            gan.load_run(new)


def test_a_later_format_is_named(new):
    write(new, {"unknown": torch.ones(1)}, contents(new)[1] | {"version": 99})
    with pytest.raises(InputError, match="format 99"):
        gan.sample(new)
