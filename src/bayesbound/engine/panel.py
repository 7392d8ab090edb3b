"""The critics at work on one plan: fitting them on chosen rows, and joining what they say."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bayesbound.critics.protocol import Critic
from bayesbound.engine.fitting import Chore, Fitted, Fitter, Orders, Split
from bayesbound.plans.plan import Plan
from bayesbound.targets.protocol import Evidence


@dataclass(frozen=True)
class Job:
    """Rows to learn from and rows to predict, as positions in the plan."""

    teachers: np.ndarray
    tested: np.ndarray
    orders: Orders


@dataclass
class Panel:
    fitter: Fitter
    plan: Plan
    critics: Sequence[Critic]
    progress: Callable[[float], None] | None = None
    done: float = 0.0
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [critic.name for critic in self.critics]

    def fit(self, jobs: Sequence[Job], share: float = 0.0, meanwhile: Chore = None) -> list[Fitted]:
        """Do the jobs, which are this share of the whole run's work.

        Each result has evidence from every critic on every tested row, silent where a fit failed.
        `meanwhile` is other work that a core may do alongside.
        """
        plan = self.plan
        pairings = [plan.pairings(job.teachers, job.tested) for job in jobs]
        splits = [
            Split(plan.rows[train], plan[train], plan.rows[test], job.orders)
            for job, pairs in zip(jobs, pairings, strict=True)
            for train, test in pairs
        ]
        work = max(
            1, sum((len(self.critics) - len(s.orders.resting)) * len(s.train) for s in splits)
        )

        def finished(rows: int) -> None:
            self.done += share * rows / work
            if self.progress is not None:
                self.progress(min(self.done, 1.0))

        parts = iter(
            self.fitter.fit(splits, self.critics, finished, meanwhile) if self.critics else ()
        )
        return [
            self._joined([test for _, test in pairs], [next(parts, Fitted()) for _ in pairs])
            for pairs in pairings
        ]

    def _joined(self, tests: list[np.ndarray], parts: list[Fitted]) -> Fitted:
        silence = self.fitter.target.silence
        for part, test in zip(parts, tests, strict=True):
            self.failures |= sorted(part.failures.items())
            said = part.evidence
            part.evidence = {n: said[n] if n in said else silence(len(test)) for n in self.names}
        if len(parts) == 1:
            return parts[0]
        evidence = stack([part.evidence for part in parts], self.names)
        return replace(parts[0], evidence=take(evidence, np.argsort(np.concatenate(tests))))


def stack(parts: Sequence[Evidence], names: Sequence[str]) -> dict[str, np.ndarray]:
    """Join the named critics' evidence on several runs of rows."""
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


def take(evidence: Evidence, rows: slice | np.ndarray) -> dict[str, np.ndarray]:
    return {name: said[rows] for name, said in evidence.items()}
