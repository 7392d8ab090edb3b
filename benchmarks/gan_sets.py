"""Build the image sets on which the GAN is measured, each as a .npz file.

    python benchmarks/gan_sets.py SETS --data MNIST_DIR

It needs scikit-image, and Debian's dataset-fashion-mnist, fonts-noto-color-emoji and fonts-nanum.
No setting was chosen on `scenes`.
"""

import argparse
import json
from importlib.resources import files
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bayesbound.io.idx import read_idx
from bayesbound.io.mnist import load_mnist
from bayesbound.reproduce.gan import pooled

DEVELOPMENT, UNSEEN = ("mnist", "fashion", "photos", "emoji", "hangul"), "scenes"
PHOTOGRAPHS = (
    "astronaut.png",
    "chelsea.png",
    "coffee.png",
    "hubble_deep_field.jpg",
    "ihc.png",
    "motorcycle_left.png",
    "rocket.jpg",
)


def mnist(options):
    images, labels = pooled(load_mnist(options.data))
    return {"images": images, "labels": labels}


def fashion(options):
    """The first 35,000 of Fashion-MNIST (Xiao, Rasul and Vollgraf)."""
    folder = options.share / "datasets/fashion-mnist"
    parts = {"images": "train-images-idx3-ubyte.gz", "labels": "train-labels-idx1-ubyte.gz"}
    return {name: read_idx(folder / file)[:35_000] for name, file in parts.items()}


def patches_of(names, mode, size, each):
    """Squares of 48 to 160 pixels, shrunk to `size` and labelled by their photograph."""
    rng, patches = np.random.default_rng(0), []
    for name in names:
        photograph = Image.open(files("skimage") / "data" / name).convert(mode)
        for side in rng.integers(48, 161, each):
            left, top = rng.integers(np.array(photograph.size) - side)
            box = left, top, left + side, top + side
            patches.append(photograph.resize((size, size), box=box))
    return {"images": np.stack(patches), "labels": np.arange(len(patches)) // each}


def photos(options):
    return patches_of(PHOTOGRAPHS, "RGB", 32, 3000)


def scenes(options):
    names = ("brick", "camera", "coins", "grass", "gravel", "moon", "page")
    return patches_of([f"{name}.png" for name in names], "L", 28, 2000)


def emoji(options):
    """Every emoji of one code point, on white, without labels."""
    font = ImageFont.truetype(options.share / "fonts/truetype/noto/NotoColorEmoji.ttf", 109)
    drawn = {}
    for code in (*range(0x2190, 0x3300), *range(0x1F000, 0x1FB00)):
        sheet = Image.new("RGB", (136, 136), "white")
        ImageDraw.Draw(sheet).text((0, 4), chr(code), font=font, embedded_color=True)
        if (image := np.asarray(sheet.resize((32, 32)))).min() < 255:
            drawn[image.tobytes()] = image
    return {"images": np.stack(list(drawn.values()))}


def hangul(options):
    """All 11,172 Korean syllables in two typefaces, labelled by their first consonant."""
    folder = options.share / "fonts/truetype/nanum"
    fonts = [ImageFont.truetype(folder / f"Nanum{n}Bold.ttf", 24) for n in ("Gothic", "Myeongjo")]
    images, labels = [], []
    for font, syllable in product(fonts, range(11_172)):
        images.append(Image.new("L", (28, 28)))
        ImageDraw.Draw(images[-1]).text((14, 14), chr(0xAC00 + syllable), 255, font, "mm")
        labels.append(syllable // 588)
    return {"images": np.stack(images), "labels": np.array(labels)}


def load(folder, name):
    """Return uint8 images (n, h, w, c), and their labels or None."""
    with np.load(folder / f"{name}.npz") as stored:
        images = stored["images"]
        return images.reshape(*images.shape[:3], -1), stored.get("labels")


def kept(log, key):
    """Return the record in the file `log` that has the fields of `key`, if there is one."""
    records = map(json.loads, log.read_text().splitlines() if log.exists() else [])
    return next((record for record in records if record.items() >= key.items()), None)


def keep(log, record):
    with log.open("a") as file:
        print(json.dumps(record), file=file)
    return record


def sets_parser(description, default=(*DEVELOPMENT, UNSEEN)):
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("folder", type=Path, help="where the sets are kept")
    parser.add_argument("--sets", nargs="+", default=default, choices=(*DEVELOPMENT, UNSEEN))
    return parser


def main():
    parser = sets_parser(__doc__)
    parser.add_argument("--data", type=Path, help="MNIST's four IDX files; else download them")
    parser.add_argument("--share", type=Path, default=Path("/usr/share"))
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for build in (mnist, fashion, photos, emoji, hangul, scenes):
        if build.__name__ in options.sets:
            arrays = build(options)
            np.savez_compressed(options.folder / build.__name__, **arrays)
            print(build.__name__, arrays["images"].shape)


if __name__ == "__main__":
    main()
