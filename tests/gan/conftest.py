import numpy as np
import pytest


@pytest.fixture(scope="session")
def bars():
    """Make (images, labels): a bright bar across (class 0) or down (class 1), anywhere."""

    def make(count=70, shape=(12, 12), seed=0):
        rng = np.random.default_rng(seed)
        images = rng.integers(0, 20, (count, *shape), dtype=np.uint8)
        labels = np.arange(count) % 2
        for image, label in zip(images, labels, strict=True):
            place = rng.integers(min(shape[:2]) - 3)
            (image.swapaxes(0, 1) if label else image)[place : place + 3] = 255
        return images, labels

    return make
