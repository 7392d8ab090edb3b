"""Time to a plain DCGAN's final Frechet distance, on each image set.

    python benchmarks/gan.py SETS

`gan_sets.py` builds SETS. Both sides train on the same images, already in memory, and one judge
scores both. The DCGAN gets our default number of epochs, and is timed on training alone. Our side
is the whole of `bb.gan.train` with its defaults, so its time also holds the feature classifier,
and each epoch's scoring, sample grid and checkpoint. On a CPU, times are the CPU time of one
thread. Curves are kept in SETS/speed.jsonl and reused, so a stopped benchmark goes on.
"""

import contextlib
import tempfile
import time

import numpy as np
import torch
from gan_sets import keep, kept, load, sets_parser
from torch import nn

from bayesbound import gan
from bayesbound.gan.trainer import default_epochs, judge_for
from bayesbound.nn.hardware import choose_device
from bayesbound.reproduce.tables import table

LATENT, BATCH_SIZE = 100, 64


def dcgan_networks(pixels, width):
    """Radford et al., "Unsupervised representation learning with deep convolutional generative
    adversarial networks", at 28 or 32 pixels."""

    def up(*shape):
        return nn.ConvTranspose2d(*shape, bias=False), nn.BatchNorm2d(shape[1]), nn.ReLU(True)

    def down(*shape):
        return nn.Conv2d(*shape, bias=False), nn.BatchNorm2d(shape[1]), nn.LeakyReLU(0.2, True)

    middle = {28: 3, 32: 4}[pixels.height]
    generator = nn.Sequential(
        *up(LATENT, 4 * width, 4, 1, 0),
        *up(4 * width, 2 * width, middle, 2, 1),
        *up(2 * width, width, 4, 2, 1),
        nn.ConvTranspose2d(width, pixels.channels, 4, 2, 1, bias=False),
        nn.Tanh(),
    )
    discriminator = nn.Sequential(
        nn.Conv2d(pixels.channels, width, 4, 2, 1, bias=False),
        nn.LeakyReLU(0.2, True),
        *down(width, 2 * width, 4, 2, 1),
        *down(2 * width, 4 * width, middle, 2, 1),
        nn.Conv2d(4 * width, 1, 4, 1, 0, bias=False),
        nn.Flatten(0),
    )
    for layer in (*generator, *discriminator):
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            nn.init.normal_(layer.weight, std=0.02)
    return generator, discriminator


def plain_dcgan(judge, width, epochs, seed, clock):
    """Yield (distance, seconds so far) an epoch, from the usual loop without a DataLoader."""
    torch.manual_seed(seed)
    generator, discriminator = (n.to(judge.device) for n in dcgan_networks(judge.pixels, width))
    generator_adam, discriminator_adam = (
        torch.optim.Adam(player.parameters(), lr=2e-4, betas=(0.5, 0.999))
        for player in (generator, discriminator)
    )
    loss = nn.BCEWithLogitsLoss()
    images = judge.pixels.encode(torch.from_numpy(judge.training).to(judge.device))
    images = images.clone(memory_format=torch.contiguous_format)
    spent = 0.0
    for _ in range(epochs):
        start = clock()
        generator.train()
        for rows in torch.randperm(len(images), device=judge.device).split(BATCH_SIZE):
            ones = images.new_ones(len(rows))
            fake = generator(torch.randn(len(rows), LATENT, 1, 1, device=judge.device))
            discriminator_adam.zero_grad()
            loss(discriminator(images[rows]), ones).backward()
            loss(discriminator(fake.detach()), 1 - ones).backward()
            discriminator_adam.step()
            generator_adam.zero_grad()
            loss(discriminator(fake), ones).backward()
            generator_adam.step()
        next(generator.parameters()).sum().item()  # waits for a GPU to finish
        spent += clock() - start
        generator.eval()
        with torch.no_grad():
            noise = torch.randn(len(judge.known), LATENT, 1, 1, device=judge.device).split(128)
            samples = np.concatenate([judge.pixels.decode(generator(part)) for part in noise])
        yield judge.distance(samples), spent


def ours(images, labels, target, most_seconds, clock, **options):
    """Return (distance, seconds so far) an epoch, up to the first at `target` or under."""
    curve, start = [], clock()

    def record(run):
        curve.append((run.history[-1].score.distance, clock() - start))
        if curve[-1][0] <= target or curve[-1][1] > most_seconds:
            raise StopIteration

    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(StopIteration):
        gan.train(images, folder, labels=labels, on_epoch=record, **options)
    return curve


def measure(name, options):
    images, labels = load(options.folder, name)
    device, width, seed = choose_device(options.device), options.dcgan_width, options.seed
    clock = time.process_time if device.type == "cpu" else time.perf_counter
    log, key = options.folder / "speed.jsonl", {"set": name, "device": device.type, "seed": seed}

    # Each side first trains on a few images, to keep imports and kernel set-up out of its time.
    def time_dcgan():
        judge = judge_for(images, labels, gan.Settings(), device)
        list(plain_dcgan(judge_for(images[:150], None, gan.Settings(), device), width, 1, 0, clock))
        epochs = default_epochs(len(judge.training), gan.Settings())
        return list(plain_dcgan(judge, width, epochs, seed, clock))

    def time_ours():
        ours(images[:150], None, 0, 0, clock, device=options.device)
        return ours(images, labels, last, seconds / 2, clock, seed=seed, device=options.device)

    def curve_of(side, train):
        fields = key | {"side": side, "width": width}
        return (kept(log, fields) or keep(log, fields | {"curve": train()}))["curve"]

    plain = curve_of("dcgan", time_dcgan)
    last, seconds = plain[-1]
    distance, spent = curve_of("ours", time_ours)[-1]
    share = f"{spent / seconds:.2f}" if distance <= last else "not reached"
    return [name, f"{last:.3g}", f"{seconds:.0f}", f"{distance:.3g}", f"{spent:.0f}", share]


def main():
    parser = sets_parser(__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--dcgan-width", type=int, default=32)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    title = f"Time to the DCGAN's distance on {options.device}"
    header = ["set", "DCGAN's distance", "seconds", "our distance", "seconds", "share of its time"]
    print(table(title, header, [measure(name, options) for name in options.sets]))


if __name__ == "__main__":
    main()
