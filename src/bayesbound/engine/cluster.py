"""Running the fits on an existing Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

from bayesbound.critics.protocol import Critic, Effort
from bayesbound.engine.fitting import Chore, Fitted, Fitter, Split, needs_table
from bayesbound.errors import ClusterError, InputError
from bayesbound.table.features import Features
from bayesbound.targets.protocol import Target

_CONNECT_SECONDS = 10
_CHECK_SECONDS = 2


@dataclass(frozen=True)
class ClusterFitter(Fitter):
    """Sends each split's critics out in batches, enough of them to keep every worker busy."""

    client: Any
    sent: Any  # the workers' copy of the features

    def fit(
        self,
        splits: Sequence[Split],
        critics: Sequence[Critic],
        done: Callable[[int], None],
        meanwhile: Chore = None,
    ) -> list[Fitted]:
        n_batches = min(len(critics), ceil(self._threads() / len(splits)))
        shared = self.sent, self.target, self.effort, needs_table(critics)
        batches = [
            (at, critics[k::n_batches]) for at in range(len(splits)) for k in range(n_batches)
        ]
        futures = [
            self.client.submit(_fit_batch, *shared, _Parcel(splits[at], batch), pure=False)
            for at, batch in batches
        ]
        if meanwhile is not None:
            meanwhile()
        spreads = tuple(critic.name for critic in critics if critic.spread)
        results: dict[int, Fitted] = {}
        for (at, batch), future in zip(batches, futures, strict=True):
            part = self._result(future)
            whole = results.setdefault(at, part)
            if whole.fold is not None and part.fold is not None:
                models = whole.fold.models | part.fold.models
                whole.fold = replace(whole.fold, models=models, spreads=spreads)
            whole.evidence |= part.evidence
            whole.choices |= part.choices
            whole.failures |= part.failures
            done(
                sum(c.name not in splits[at].orders.resting for c in batch) * len(splits[at].train)
            )
        return list(results.values())

    def _threads(self) -> int:
        if self.client.status != "running" or not (threads := sum(self.client.nthreads().values())):
            raise ConnectionError
        return threads

    def _result(self, future: Any) -> Fitted:
        """Dask would wait for ever for new workers, so look now and then whether any are left."""
        while True:
            with suppress(TimeoutError):
                return future.result(timeout=_CHECK_SECONDS)
            self._threads()


class _Parcel:
    """Dask looks inside lists and dataclasses for tasks of its own, but leaves this alone."""

    def __init__(self, split: Split, critics: Sequence[Critic]) -> None:
        self.split, self.critics = split, critics


def _fit_batch(
    features: Features, target: Target, effort: Effort, tabular: bool, parcel: _Parcel
) -> Fitted:
    return Fitter(features, target, effort, 1).fit_here([parcel.split], parcel.critics, tabular)[0]


@contextmanager
def on_cluster(address: str, local: Fitter) -> Iterator[Fitter]:
    """Connect, and send the data once, to every worker so that losing one loses nothing."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("scheduler= needs Dask; install bayesbound's 'cluster' extra.") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address}; check the address.") from error
    with client:
        if not client.nthreads():
            raise InputError(f"The Dask cluster at {address} has no workers; start some.")
        try:
            (sent,) = client.scatter([local.features], broadcast=True, hash=False)
            yield ClusterFitter(local.features, local.target, local.effort, 1, client, sent)
        except (CancelledError, KilledWorker, OSError) as error:
            raise ClusterError(
                f"The Dask cluster at {address} lost its scheduler or all its workers; restart "
                "it, or run without scheduler=."
            ) from error
