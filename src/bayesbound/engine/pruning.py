"""Which critics are worth fitting again."""

from collections.abc import Sequence

from bayesbound.critics.protocol import Critic
from bayesbound.engine.panel import take
from bayesbound.targets.protocol import Evidence, Labelled, Target

_MOST_CELLS = 100_000
_FEWEST_ROWS = 150
# Early on, a critic may simply not have had enough rows yet, unless there are many.
_FEWEST_ROWS_EARLY = {"quick": 150, "default": 300, "thorough": 100_000}
_FEWEST_ROWS_LATE_LEARNERS = {"quick": 150, "default": 3_000, "thorough": 100_000}
# A critic with this much of the weight stays even if others can replace it, in case they slip.
_PILLAR = 0.25
# A critic stays if the pool's log loss for each row rises by more than this without it.
_WORTH = {"quick": 0.002, "default": 0.0005, "thorough": 0.0}


def idle_critics(
    critics: Sequence[Critic],
    target: Target,
    evidence: Evidence,
    rows: Labelled,
    *,
    final: bool,
    effort: str,
) -> list[Critic]:
    """Try the pool without each critic in turn, dearest first. Return those it never misses."""
    doubted = [c for c in critics if not (c.cheap or c.spread)]
    if not doubted or rows.weights.sum() < _FEWEST_ROWS:
        return []
    latest = slice(-max(_MOST_CELLS // target.loss.n_outputs, 3_000), None)
    evidence, rows = take(evidence, latest), rows[latest]

    def trial(kept: Evidence) -> tuple[float, dict[str, float]]:
        pool = target.fit_pool(kept, rows, rows)
        return target.misfit(pool.predict(kept, len(rows.labels)).values, rows), pool.weights

    current, weights = trial(evidence)
    # Where little is left to get wrong, small gains are large in proportion.
    left = 1.0 if target.loss.n_outputs == 1 else min(1, 3 * current)
    worth = _WORTH[effort] * (1 if final else 0.2) * left
    for critic in doubted:
        weight = weights.get(critic.name, 0.0)
        if weight < _PILLAR * sum(weights.values()):
            others = {name: said for name, said in evidence.items() if name != critic.name}
            without = trial(others)[0] if weight else current
            if without <= current + worth:
                evidence, current = others, without
    return [critic for critic in doubted if critic.name not in evidence]


def may_yet_learn(critic: Critic, rows: Labelled, effort: str) -> bool:
    """Tell whether a critic that was idle on these early rows may only have had too few."""
    fewest = _FEWEST_ROWS_LATE_LEARNERS if critic.late_learner else _FEWEST_ROWS_EARLY
    return bool(rows.weights.sum() < fewest[effort])
