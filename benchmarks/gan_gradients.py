"""How alike the objectives' gradients are, on the same networks and the same batch.

    python benchmarks/gan_gradients.py SETS

`gan_sets.py` builds SETS. A Bayes GAN first trains for about 600 steps. Each cell is the mean
cosine between its gradient and a rival's over 20 batches, where 1 means the same direction.
"""

import numpy as np
import torch
from common import print_table
from gan_sets import DEVELOPMENT, load, sets_parser

from bayesbound.gan import Settings
from bayesbound.gan.game import Game
from bayesbound.gan.objectives import OBJECTIVES
from bayesbound.gan.pixels import PixelFormat


def cosines(game, real):
    fake = game.generator(torch.randn(len(real), game.generator.latent))
    for player in ("discriminator", "generator"):
        logits = game._logits(real, fake, for_generator=player == "generator")
        weights = list(getattr(game, player).parameters())
        ours, *rivals = (
            torch.cat([g.flatten() for g in torch.autograd.grad(loss, weights, retain_graph=True)])
            for loss in (getattr(objective, player)(logits) for objective in OBJECTIVES.values())
        )
        yield [float(torch.cosine_similarity(ours, theirs, dim=0)) for theirs in rivals]


def measure(folder, name):
    images = np.random.default_rng(0).permutation(load(folder, name)[0])[:12_800]
    game = Game(images, PixelFormat.of(images), Settings(), torch.device("cpu"))
    for epoch in range(600 * 64 // len(images)):
        game.play_epoch(epoch)
    torch.manual_seed(0)
    batches = game.pixels.encode(game.images[:1_280]).split(64)
    (shared, _), (minimax, other) = np.mean([[*cosines(game, real)] for real in batches], axis=0)
    return {"set": name, "discriminator": shared, "minimax": minimax, "non-saturating": other}


if __name__ == "__main__":
    options = sets_parser(__doc__, DEVELOPMENT).parse_args()
    print_table("Cosines", (measure(options.folder, name) for name in options.sets))
