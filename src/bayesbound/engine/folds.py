"""Cross-validation: each block is predicted from all the others. The estimates rest on it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from bayesbound.engine.chain import Chain
from bayesbound.engine.cores import cores_each
from bayesbound.engine.fitting import MOST_TRAINING_ROWS, Orders
from bayesbound.engine.fold import Ensemble
from bayesbound.engine.panel import Job, Panel, stack, take
from bayesbound.plans.plan import FIRST_SCORED, LAST, N_BLOCKS
from bayesbound.targets.protocol import Evidence, Predictions

_CELLS_FOR_THREADS = 30_000


@dataclass(frozen=True)
class Crossed:
    predictions: Predictions  # of every row
    evidence: Evidence  # for every row, from critics that had not seen it
    ensemble: Ensemble  # for new rows


def fit_folds(panel: Panel, chain: Chain | None, seeds: Sequence[int], share: float) -> Crossed:
    """Predict every block, reusing the chain's last link, which is the last fold too.

    In time order, the measured blocks keep the chain's predictions from the past. The earlier
    blocks are predicted from later ones, which are also the best teachers for new rows.
    """
    plan, target = panel.plan, panel.fitter.target
    # The blocks that each new fit predicts. The chain has predicted the rest well enough.
    tested = [(block, block) for block in range(N_BLOCKS if chain is None else LAST)]
    if chain is not None and plan.in_order:
        tested = tested[:FIRST_SCORED]
    elif chain is not None and plan.edges[FIRST_SCORED] >= MOST_TRAINING_ROWS[panel.fitter.effort]:
        tested = [
            (0, FIRST_SCORED - 1)
        ]  # every scored link learned from as many rows as a fit takes
    # Searching afresh in each fold would cost most of the run, and choose much the same.
    advice = {} if chain is None else chain.links[LAST].choices
    jobs = [
        Job(
            plan.outside(*pair),
            plan.block(*pair),
            Orders(seeds[LAST if pair[0] == LAST else -pair[0] - 1], True, advice),
        )
        for pair in tested
    ]
    fits = panel.fit(jobs, share, meanwhile=None if chain is None else chain.pooled)
    fits += [] if chain is None else [chain.links[b] for b in range(tested[-1][1] + 1, N_BLOCKS)]
    evidence = stack([fitted.evidence for fitted in fits], panel.names)

    def predict(block: int) -> Predictions:
        """The weights are cross-fitted too: on the rows they score, they find signal in noise."""
        rest = plan.outside(block)
        pool = target.fit_pool(take(evidence, rest), plan[rest], plan[rest])
        return pool.predict(take(evidence, plan.span(block)), len(plan.block(block)))

    # Small pools would only wait for Python's lock.
    threads = panel.fitter.jobs if len(plan) * target.loss.n_outputs > _CELLS_FOR_THREADS else 1
    with cores_each(1), ThreadPoolExecutor(threads) as workers:
        rows = take(evidence, plan.measured), plan[plan.measured]
        whole = workers.submit(target.fit_pool, *rows, plan[:], plan.in_order)
        parts = list(workers.map(predict, range(FIRST_SCORED if plan.in_order else N_BLOCKS)))
    if chain is not None and plan.in_order:
        parts.append(chain.pooled().predictions[plan.measured.start - plan.edges[1] :])

    pool = whole.result()
    folds = [fitted.fold for fitted in fits[: FIRST_SCORED if plan.in_order else N_BLOCKS]]
    kept = tuple(
        replace(fold, models={n: fold.models[n] for n in pool.members if n in fold.models})
        for fold in folds
        if fold is not None
    )
    return Crossed(Predictions.joined(parts), evidence, Ensemble(kept, pool))
