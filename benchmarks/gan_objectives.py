"""The three objectives' last Frechet distance on each image set, over several seeds.

    python benchmarks/gan_objectives.py SETS
    python benchmarks/gan_objectives.py SETS --sets emoji --variants "" augment=False

`gan_sets.py` builds SETS. The games are those of `bb.gan.train`, scored only at the end. On a GPU
they run side by side. A variant changes fields of `Settings`, for every objective. Each game's
figures are kept in SETS/objectives.jsonl and reused, so a stopped benchmark goes on.
"""

import ast
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache
from itertools import product

import numpy as np
import torch
from gan_sets import keep, kept, load, sets_parser
from scipy.stats import gmean

from bayesbound.gan import Settings
from bayesbound.gan.game import Game
from bayesbound.gan.objectives import OBJECTIVES
from bayesbound.gan.sampling import draw
from bayesbound.gan.trainer import default_epochs, judge_for
from bayesbound.nn.hardware import choose_device
from bayesbound.reproduce.tables import over_seeds, table

GAMES_AT_ONCE = 24


def texture(images):
    """The steepest of the four places in a patch over the flattest, by mean step between pixels."""
    steps = np.abs(np.diff(images.astype(np.float32), axis=2)).mean((0, 1, 3))
    places = steps[3:23].reshape(-1, 4).mean(axis=0)
    return float(places.max() / places.min())


def new_game(judge, variant, objective, seed):
    changes = {n: ast.literal_eval(v) for n, v in (pair.split("=") for pair in variant.split())}
    settings = Settings(objective=objective, seed=seed, **changes)
    game = Game(judge.training, judge.pixels, settings, judge.device)
    game.record_step()
    return game


def play(game):
    with torch.cuda.stream(game.replay.stream) if game.replay else nullcontext():
        for epoch in range(1, default_epochs(len(game.images), game.settings) + 1):
            game.play_epoch(epoch)


def figures_of(game, judge):
    game.settle_average()
    samples = draw(game.average, len(judge.known), seed=0)
    return {
        "distance": judge.distance(samples),
        "real_distance": judge.real_distance,
        "texture": texture(samples[:2000]),
        "real_texture": texture(judge.known[:2000]),
    }


def results(options, variant):
    """Return one record a game, playing those that the log lacks."""
    device, log = choose_device(options.device), options.folder / "objectives.jsonl"
    judge = cache(lambda name: judge_for(*load(options.folder, name), Settings(), device))
    keys = [
        {"variant": variant, "set": name, "objective": objective, "seed": seed}
        for name, seed, objective in product(options.sets, options.seeds, OBJECTIVES)
    ]
    at_once = GAMES_AT_ONCE if device.type == "cuda" else 1
    while batch := [key for key in keys if not kept(log, key)][:at_once]:
        games = [new_game(judge(k["set"]), variant, k["objective"], k["seed"]) for k in batch]
        with ThreadPoolExecutor(len(games)) as pool:
            list(pool.map(play, games))
        for key, game in zip(batch, games, strict=True):
            keep(log, key | figures_of(game, judge(key["set"])))
    return [kept(log, key) for key in keys]


def summary(records, options):
    def figures(name, objective, field="distance"):
        return [r[field] for r in records if (r["set"], r["objective"]) == (name, objective)]

    rows, ratios = [], []
    for name in options.sets:
        ours, *rivals = distances = [figures(name, objective) for objective in OBJECTIVES]
        ratios.append([gmean(ours) / gmean(theirs) for theirs in rivals])
        others = [
            np.mean(figures(name, "bayes", f)) for f in ("real_distance", "texture", "real_texture")
        ]
        cells = [f"{figure:.2f}" for figure in (*ratios[-1], *others)]
        rows.append([name, *(over_seeds(each, ".3g") for each in distances), *cells])
    rows.append(["geometric mean", "", "", "", *(f"{ratio:.2f}" for ratio in gmean(ratios))])
    header = ["set", *OBJECTIVES, "/ minimax", "/ non-sat.", "real", "texture", "real texture"]
    return table(records[0]["variant"] or "defaults", header, rows)


def main():
    parser = sets_parser(__doc__)
    parser.add_argument("--variants", nargs="+", default=[""])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    for variant in options.variants:
        print(summary(results(options, variant), options), flush=True)


if __name__ == "__main__":
    main()
