"""A run: the panel fitted on one dataset and one plan."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np

from bayesbound.critics.panel import choose_critics
from bayesbound.critics.protocol import Critic
from bayesbound.critics.warming import share_compiling
from bayesbound.embedding import embedded
from bayesbound.engine.chain import fit_chain
from bayesbound.engine.cluster import on_cluster
from bayesbound.engine.cores import cores_each
from bayesbound.engine.fitting import Fitter, Orders
from bayesbound.engine.fold import Ensemble
from bayesbound.engine.folds import fit_folds
from bayesbound.engine.panel import Job, Panel
from bayesbound.engine.record import Record
from bayesbound.engine.settings import Settings
from bayesbound.errors import InputError, NumericalWarning
from bayesbound.plans.dealing import deal
from bayesbound.plans.plan import N_BLOCKS, Plan
from bayesbound.table.dataset import Dataset
from bayesbound.table.features import Features
from bayesbound.targets.classes import Classes
from bayesbound.targets.numbers import Numbers
from bayesbound.targets.protocol import Evidence, Predictions, Target
from bayesbound.wording import counted

FEWEST_UNITS = 10
_RARE_LEVEL = 20  # rows
_MOST_ROWS, _MOST_COLUMNS = 50_000, 64  # searched for rare values


@dataclass(frozen=True, eq=False)
class Run:
    dataset: Dataset
    settings: Settings
    record: Record
    critics: Sequence[Critic]  # those that were kept to the end
    evidence: Evidence  # for every row of the plan, from critics that had not seen it
    ensemble: Ensemble
    notes: tuple[str, ...]

    @property
    def plan(self) -> Plan:
        return self.record.plan

    @property
    def members(self) -> list[Critic]:
        """The critics that carry weight."""
        return [critic for critic in self.critics if critic.name in self.ensemble.pool.members]

    @classmethod
    def fit(cls, dataset: Dataset, settings: Settings, *, by_class: bool = False) -> "Run":
        """Run the panel. Chosen priors need the classes to be dealt `by_class`."""
        return cls._fit(dataset, settings, deal(dataset, settings.seed, by_class=by_class))

    def refit(
        self,
        without: Sequence[str] = (),
        dataset: Dataset | None = None,
        plan: Plan | None = None,
        light: bool = False,
    ) -> "Run":
        """Run again without some columns, or on another reading of the data, or another plan.

        The plan is kept if it still fits, so that the two runs are paired row by row. A `light`
        run fits only the critics that carried weight. Every label helped to choose those, so it
        gives estimates and no certificate.
        """
        dataset = dataset or self.dataset
        dataset = without_columns(dataset, without) if len(without) else dataset
        if self.dataset.embedded and not dataset.embedded:
            dataset = embedded(dataset, self.dataset.embedded)
        if plan is None and _same_rows(dataset, self.dataset):
            place = np.empty(len(dataset.all_labels), dtype=int)
            place[dataset.rows] = np.arange(len(dataset.rows))
            order = place[self.plan.rows]
            plan = replace(self.plan, order=order, sets=dataset.sets[order])
        plan = plan or deal(dataset, self.settings.seed, by_class=self.plan.by_class)
        quiet = replace(self.settings, progress=None, scheduler=None)
        return self._fit(dataset, quiet, plan, self.members if light else None)

    def recross(self, without: Sequence[str], critics: Sequence[Critic]) -> "Run":
        """Refit only the folds, without some columns. It is quick, and gives no certificate."""
        dataset = without_columns(self.dataset, without)
        fitter, seeds = _fitter(dataset, self.settings), fit_seeds(self.settings)
        panel = Panel(fitter, self.plan, critics if dataset.columns else ())
        chain = fit_chain(panel, seeds, prune=False) if self.plan.in_order else None
        crossed = fit_folds(panel, chain, seeds, share=0.0)
        record = replace(self.record, crossed=crossed.predictions, provable=False)
        return Run(dataset, self.settings, record, critics, crossed.evidence, crossed.ensemble, ())

    def predict(self, features: Features) -> Predictions:
        with cores_each(1):
            return self.ensemble.predict(features)

    def predict_rows(self, teachers: np.ndarray, tested: np.ndarray) -> Predictions:
        """Refit the weighty critics on some rows of the plan, and pool them as before on others."""
        panel = Panel(_fitter(self.dataset, self.settings), self.plan, self.members)
        (fitted,) = panel.fit([Job(teachers, tested, Orders(self.settings.seed))])
        return self.ensemble.pool.predict(fitted.evidence, len(tested))

    @classmethod
    def _fit(
        cls,
        dataset: Dataset,
        settings: Settings,
        plan: Plan,
        chosen: Sequence[Critic] | None = None,
    ) -> "Run":
        critics = panel_for(dataset, plan, settings) if chosen is None else chosen
        share_compiling([critic.name for critic in critics], settings.cores)
        local, address = _fitter(dataset, settings), settings.scheduler
        with nullcontext(local) if address is None else on_cluster(address, local) as fitter:
            panel = Panel(fitter, plan, critics, settings.progress)
            chain = fit_chain(panel, fit_seeds(settings), prune=chosen is None)
            crossed = fit_folds(panel, chain, fit_seeds(settings), share=1 - panel.done)
        weights = crossed.ensemble.pool.weights
        on_local = sum(weights.get(critic.name, 0) for critic in critics if critic.local)
        media, mostly_media = _media(dataset)
        pooled = chain.pooled()
        record = Record(
            target=local.target,
            plan=plan,
            confidence=float(settings.confidence),
            chain=pooled.predictions,
            crossed=crossed.predictions,
            half=pooled.half,
            quarter=pooled.quarter,
            local_share=on_local / (sum(weights.values()) or 1.0),
            unlearned_share=unlearned_share(dataset.features, plan.rows[:_MOST_ROWS]),
            raw_media=None if dataset.embedded else media,
            mostly_media=mostly_media,
            provable=chosen is None and not plan.in_order,
        )
        notes = tuple(
            f'The critic "{name}" was dropped where it failed: {why}.'
            for name, why in panel.failures.items()
        )
        for critic in (c for c in critics if c.built_in and c.name in panel.failures):
            warnings.warn(f"{critic.name}: {panel.failures[critic.name]}", NumericalWarning, 2)
        return cls(
            dataset, settings, record, panel.critics, crossed.evidence, crossed.ensemble, notes
        )


def fit_seeds(settings: Settings) -> list[int]:
    return np.random.default_rng(settings.seed).integers(2**31, size=2 * N_BLOCKS).tolist()


def target_of(dataset: Dataset) -> Target:
    return Classes(dataset.classes, dataset.ordered) if dataset.numbers is None else Numbers()


def panel_for(dataset: Dataset, plan: Plan, settings: Settings) -> list[Critic]:
    """Choose the critics, looking at no row that will be scored."""
    first = plan.sets[plan.span(0)]
    return choose_critics(
        settings.critics,
        dataset.features,
        target_of(dataset).loss,
        settings.effort,
        rows_recur=len(np.unique(first)) < 0.95 * len(first),
    )


def without_columns(dataset: Dataset, names: Sequence[str]) -> Dataset:
    """Leave columns out. Rows keep their sets, so no floor can rest on what was left out."""
    assert dataset.schema is not None
    columns = [column for column in dataset.columns if column.name not in names]
    schema = dataset.schema.of(columns)
    features = schema.features(columns, len(dataset.all_labels))
    fewer = replace(dataset, columns=columns, schema=schema, features=features, embedded=None)
    return embedded(fewer, dataset.embedded) if dataset.embedded else fewer


def check_size(dataset: Dataset) -> None:
    """Refuse data too small to bound anything with."""
    n_units, n_rows = dataset.n_units, len(dataset.rows)
    if n_units >= FEWEST_UNITS:
        return
    if n_units < n_rows:
        raise InputError(
            f"The rows form only {counted(n_units, 'group')} and at least {FEWEST_UNITS} are "
            "needed, as each counts once; add groups or choose a finer grouping."
        )
    copies = " once copies count once" if (dataset.all_labels >= 0).sum() > n_rows else ""
    raise InputError(
        f"The data has only {counted(n_rows, 'labelled row')}{copies}; "
        f"at least {FEWEST_UNITS} are needed."
    )


def _fitter(dataset: Dataset, settings: Settings) -> Fitter:
    return Fitter(dataset.features, target_of(dataset), settings.effort, settings.cores)


def _same_rows(first: Dataset, second: Dataset) -> bool:
    """Tell whether two readings count the same rows, in the same groups and the same time order."""
    if first.gap != second.gap or not np.array_equal(first.times, second.times):  # type: ignore[arg-type]
        return False
    ours, theirs = np.argsort(first.rows), np.argsort(second.rows)
    if not np.array_equal(first.rows[ours], second.rows[theirs]):
        return False
    pairs = first.units[ours] * second.n_units + second.units[theirs]
    return len(np.unique(pairs)) == first.n_units == second.n_units


def unlearned_share(features: Features, rows: np.ndarray) -> float:
    """Return the largest share of rows whose value in one column recurs, but too seldom to learn.

    A number that recurs may be a code, a date or a price with an effect of its own.
    """

    def share(column: np.ndarray) -> float:
        uses = np.unique(column[rows], return_counts=True)[1]
        return float(uses[(uses > 1) & (uses < _RARE_LEVEL)].sum() / len(rows))

    columns = (*features.categories.T[:_MOST_COLUMNS], *features.numbers.T[:_MOST_COLUMNS])
    return max(map(share, columns), default=0.0)


def _media(dataset: Dataset) -> tuple[str | None, bool]:
    """Return "text" or "images" if there are such, and whether they are much of the data."""
    features = dataset.features
    if features.images is not None or features.grid is not None:
        return "images", True
    n_texts = sum(column.kind == "text" for column in dataset.columns)
    return "text" if n_texts else None, 3 * n_texts >= max(len(dataset.columns), 1)
