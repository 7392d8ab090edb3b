"""A run's record, and the one file that holds it with its weights."""

import csv
import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from bayesbound.errors import InputError
from bayesbound.gan.judge import Score
from bayesbound.gan.pixels import PixelFormat
from bayesbound.gan.settings import FIRST_DESIGN, Settings
from bayesbound.outputs import atomic_path

CHECKPOINT = "checkpoint.safetensors"
HISTORY = "history.csv"
GRIDS = "samples"
_KEY = "bayesbound.gan"
_VERSION = 3  # version 1 has no checksum, and versions 1 and 2 name no design

_SETTLED_STEPS = 300  # before this, a generator lacks variety because it is untrained
_LEAST_SPREAD = 0.2
_RELAPSE = 3.0


@dataclass(frozen=True, kw_only=True)
class Epoch:
    """One epoch's results. `seconds` is the wall time of training, without scoring."""

    number: int
    steps: int
    seconds: float
    discriminator_loss: float
    score: Score

    def __str__(self) -> str:
        return (
            f"Epoch {self.number}: distance {self.score.distance:.4g}, "
            f"Bayes error {self.score.bayes_error:.1%}, {self.seconds:.1f} s"
        )


@dataclass(frozen=True, kw_only=True)
class Run:
    """What a run was asked to do, and what it has done."""

    folder: Path
    settings: Settings
    pixels: PixelFormat
    fingerprint: str  # of the images and labels
    epochs: int
    history: tuple[Epoch, ...] = field(default=(), repr=False)
    diverged: bool = False  # the epoch after the last in `history` gave NaN or infinity
    notes: tuple[str, ...] = ()

    @property
    def best(self) -> Epoch:
        """The epoch with the least Frechet distance."""
        if not self.history:
            fix = "lower its learning rate" if self.diverged else "continue it with --resume"
            raise InputError(f"The run in {self.folder} has finished no epoch; {fix}.")
        return min(self.history, key=lambda epoch: epoch.score.distance)

    @property
    def collapse(self) -> str | None:
        """Say how the run has collapsed, or None if its latest epoch is sound."""
        if self.diverged:
            return f"its weights became NaN or infinite in epoch {len(self.history) + 1}"
        if not self.history or self.history[-1].steps < _SETTLED_STEPS:
            return None
        last, best = self.history[-1].score, self.best.score
        if last.spread < _LEAST_SPREAD:
            return f"its images have only {last.spread:.0%} of the real images' variety"
        if last.distance > _RELAPSE * max(best.distance, best.real_distance):
            return f"its distance rose from {best.distance:.4g} to {last.distance:.4g}"
        return None

    def grid(self, epoch: int) -> Path:
        """Return where an epoch's sample grid is kept."""
        return self.folder / GRIDS / f"epoch-{epoch:03d}.png"


def _checksum(record: dict, tensors: dict[str, Tensor]) -> str:
    """Return the SHA-256 of a record as JSON, and of each tensor's name, type, shape and bytes."""
    digest = hashlib.sha256(json.dumps(record, sort_keys=True).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tuple(tensor.shape)}".encode())
        digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()


def save_run(run: Run, tensors: dict[str, Tensor]) -> None:
    """Replace the checkpoint in one step, so that record and weights always agree."""
    record = asdict(run) | {"version": _VERSION}
    del record["folder"], record["notes"]
    record = json.loads(json.dumps(record, default=lambda number: number.item()))
    stored = {name: tensor.cpu().contiguous() for name, tensor in tensors.items()}
    content = save(stored, {_KEY: json.dumps(record | {"checksum": _checksum(record, stored)})})
    with atomic_path(run.folder / CHECKPOINT) as scratch:
        scratch.write_bytes(content)


def write_history(run: Run) -> None:
    """Write the history as a table for people. Nothing reads it back."""
    with atomic_path(run.folder / HISTORY) as scratch, scratch.open("w", newline="") as file:
        table = csv.writer(file)
        own = ["steps", "seconds", "discriminator_loss"]
        scored = ["distance", "real_distance", "bayes_error", "spread"]
        table.writerow(["epoch", *own, *scored])
        for epoch in run.history:
            values = [getattr(epoch, name) for name in own]
            table.writerow([epoch.number, *values, *(getattr(epoch.score, n) for n in scored)])


def _epoch_from(record: dict) -> Epoch:
    score = record.pop("score")
    score.update(real_sizes=tuple(score["real_sizes"]), notes=tuple(score["notes"]))
    return Epoch(score=Score(**score), **record)


def _damaged(folder: Path) -> InputError:
    return InputError(
        f"{folder / CHECKPOINT} is damaged or is not a GAN checkpoint; restore it, or train again."
    )


def _read(folder: Path) -> tuple[Run, dict[str, Tensor]]:
    """Return a checkpoint's run and tensors, once they have passed its checksum."""
    if not (folder / CHECKPOINT).is_file():
        raise InputError(f"{folder} holds no {CHECKPOINT}; give the --out folder of `gan train`.")
    try:
        with safe_open(folder / CHECKPOINT, "pt") as file:
            record, names = json.loads(file.metadata()[_KEY]), file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
        if (version := record["version"]) in range(1, _VERSION + 1):
            if version == 1 and "checksum" not in record:
                # Zeroed layers are the one harm that shows without a checksum.
                intact = all(t.any() for name, t in tensors.items() if name.endswith(".weight"))
            else:
                intact = record.pop("checksum") == _checksum(record, tensors)
            if not intact:
                raise ValueError("the contents have changed since they were written")
            del record["version"]
            record["settings"] = replace(FIRST_DESIGN, **record["settings"])
            record["pixels"] = PixelFormat(**record["pixels"])
            record["history"] = tuple(map(_epoch_from, record["history"]))
            return Run(folder=folder, **record), tensors
    except (SafetensorError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise _damaged(folder) from error
    raise InputError(
        f"The run in {folder} has format {version}, and this bayesbound reads formats up to "
        f"{_VERSION}; use the release that wrote it."
    )


def load_run(folder: str | Path) -> Run:
    """Read a run's settings and history from its folder."""
    return _read(Path(folder))[0]


def restore(run: Run, targets: dict[str, Tensor]) -> None:
    """Copy the checkpoint's tensors of the same names into `targets`."""
    stored = _read(run.folder)[1]
    for name, target in targets.items():
        if name not in stored or stored[name].shape != target.shape:
            raise _damaged(run.folder)
        target.copy_(stored[name])
