"""The chain predicts each block from earlier blocks only. The certificates rest on it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from bayesbound.engine.cores import cores_each
from bayesbound.engine.fitting import Fitted, Orders
from bayesbound.engine.panel import Job, Panel, stack, take
from bayesbound.engine.pruning import idle_critics, may_yet_learn
from bayesbound.plans.plan import LAST, Plan
from bayesbound.targets.protocol import Evidence, Labelled, Predictions, Target

_REPOOLING = (0.1, 0.25, 0.5)  # the shares of a block after which its pool is fitted again
_MOST_POOLING_ROWS = 30_000

Links = dict[int, Fitted]  # by the block that each predicts


@dataclass(frozen=True)
class Pooled:
    predictions: Predictions  # of blocks 1 to 4
    quarter: Predictions  # of the plan's probes, by link 1, which has a quarter of link 4's rows
    half: Predictions  # and by link 2


@dataclass(frozen=True)
class Chain:
    links: Links
    pooled: Callable[[], Pooled]  # works only once, so it can be called early on a spare core


def fit_chain(panel: Panel, seeds: Sequence[int], prune: bool) -> Chain:
    """Fit the links two at a time. After each pair, drop the critics that have proved useless."""
    plan, probes = panel.plan, np.arange(len(panel.plan))[panel.plan.probes]

    def job(block: int, tested: np.ndarray, **orders: Any) -> Job:
        teachers = np.arange(plan.before(plan.edges[block]))
        return Job(teachers, tested, Orders(seeds[block], **orders))

    links: Links = {}
    probed: dict[int, Evidence] = {}
    jobs = {block: job(block, np.union1d(plan.block(block), probes)) for block in (2, 1)}
    for (block, done), fitted in zip(jobs.items(), panel.fit([*jobs.values()], 0.3), strict=True):
        probed[block] = take(fitted.evidence, slice(len(done.tested) - len(probes), None))
        links[block] = replace(
            fitted, evidence=take(fitted.evidence, slice(len(plan.block(block))))
        )

    # An idle critic that may yet learn sits out link 3, where its fit from link 2 stands in for it.
    resting = _drop_idle(panel, links, 2) if prune else []
    resting = resting if plan.probes.start <= plan.edges[3] else []
    advice = {c.name: links[2].choices.get(c.name, {}) for c in panel.critics if not c.late_learner}
    last, third = (
        job(LAST, plan.block(LAST), keep_models=True),
        job(3, plan.block(3), advice=advice, resting=resting),
    )
    links[LAST], links[3] = panel.fit([last, third], 0.4)
    links[3].evidence |= {
        name: probed[2][name][plan.block(3) - plan.probes.start] for name in resting
    }
    if prune:
        _drop_idle(panel, links, LAST)
    return Chain(links, cache(partial(_pooled, plan, panel.fitter.target, links, probed)))


def _pooled(plan: Plan, target: Target, links: Links, probed: dict[int, Evidence]) -> Pooled:
    def of_probes(said: Evidence) -> Predictions:
        rows = plan[plan.probes]
        return target.fit_pool(said, rows, plan[:]).predict(said, len(rows.labels))

    stretches: list[Predictions] = []
    with cores_each(1):
        for block in sorted(links):
            so_far = [links[earlier].evidence for earlier in range(1, block + 1)]
            stretches += _predict_block(plan, target, stack(so_far, [*so_far[-1]]), block)
        return Pooled(Predictions.joined(stretches), of_probes(probed[1]), of_probes(probed[2]))


def _predict_block(
    plan: Plan, target: Target, evidence: Evidence, block: int
) -> Iterator[Predictions]:
    """Pool each stretch of a block by the rows before it, given evidence from block 1 on.

    A block's first rows show what its critics have learned that the last block's had not.
    """
    first = int(plan.edges[1])
    if block == 1:  # nothing has been predicted yet, so the critics count equally, and for little
        weights = dict.fromkeys(evidence, 0.5 / max(len(evidence), 1))
        pool = target.plain_pool(weights, plan[: plan.before(first)])
        yield pool.predict(evidence, len(plan.block(1)))
        return
    # Recent blocks count for more, as their critics are more like these.
    so_far = np.arange(1, block + 1)
    emphasis = np.repeat(so_far * (1 + (so_far == block)), np.diff(plan.edges)[so_far])
    for start, end in pairwise(plan.stretches(block, _REPOOLING)):
        known = plan.before(start)
        past = np.arange(max(first, known - _MOST_POOLING_ROWS), known)
        weights = emphasis[past - first] / emphasis[past - first].max(initial=1)
        rows = Labelled(plan.labels[past], plan.weights[past] * weights)
        pool = target.fit_pool(take(evidence, past - first), rows, plan[:known], plan.in_order)
        yield pool.predict(take(evidence, slice(start - first, end - first)), end - start)


def _drop_idle(panel: Panel, links: Links, last: int) -> list[str]:
    """Judge the critics on two blocks, for later fits only. Name the idle ones that are spared."""
    plan, effort = panel.plan, panel.fitter.effort
    span = plan.span(last - 1, last)
    known = slice(max(plan.before(span.stop) - span.start, 0))
    evidence = take(stack([links[last - 1].evidence, links[last].evidence], panel.names), known)
    rows, final = plan[span][known], last == LAST
    with cores_each(1):
        idle = idle_critics(
            panel.critics, panel.fitter.target, evidence, rows, final=final, effort=effort
        )
    spared = [] if final else [critic for critic in idle if may_yet_learn(critic, rows, effort)]
    panel.critics = [critic for critic in panel.critics if critic not in idle or critic in spared]
    return [critic.name for critic in spared]
