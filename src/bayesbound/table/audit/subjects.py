"""Rows that share a patient, a customer or a device, and so are not independent."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayesbound.table.audit import names
from bayesbound.table.audit.evidence import SURE, Agreement, agreement, along
from bayesbound.table.audit.guess import Guess
from bayesbound.table.audit.identifiers import FEWEST_VALUES, is_whole
from bayesbound.table.identity import ranks
from bayesbound.table.table import Column

FEWEST_GROUPS = 10
_MOST_PAIRS = 3_000
_MOST_COLUMNS = 40  # that are compared with a candidate, or tried without a telling name
_MOST_ROW_NAMES = 20_000
_TOKEN = re.compile(r"\d+|[^\W\d_]+")
_MOST_TOKENS = 6


@dataclass(frozen=True)
class _Evidence:
    """How alike the rows are that share a value."""

    n_values: int
    labels: Agreement
    follows: bool  # the labels of adjacent values agree about as well, as with a measurement
    marked: float  # the share of the other columns that barely move within a value
    n_constant: int  # other columns that never do


def check_subjects(
    features: Sequence[Column],
    dropped: Sequence[Column],
    row_names: Sequence[Column],
    rows: np.ndarray,
    labels: np.ndarray,
) -> Guess | None:
    """Return the likeliest subject, if any. `rows` must not be in an order that depends on luck."""
    n_rows = len(labels)
    ends = {c.name for c in (*features[: _MOST_COLUMNS // 2], *features[-_MOST_COLUMNS // 2 :])}
    found: list[tuple[tuple, Guess]] = []
    for column in (*features, *dropped):
        name, used = column.name, any(column is feature for feature in features)
        named, entity = names.says_subject(name), names.says_entity(name)
        if not (named or entity or name in ends) or (codes := _codes(column, rows)) is None:
            continue
        others = [other for other in features if other is not column]
        seen = _weigh(codes, rows, labels, others, named or entity)
        if seen is None:
            continue
        entity = entity and seen.n_values >= FEWEST_VALUES
        clustered = seen.labels.z > SURE and (entity or not seen.follows or seen.labels.kappa > 0.8)
        sure = named or (entity and (clustered or seen.n_values > len(rows) / 2))
        sure = sure or (clustered and seen.marked >= 0.5)
        small = 30 <= seen.n_values >= len(rows) / 100
        if sure or (clustered and small and (seen.n_constant >= 2 or seen.labels.kappa > 0.5)):
            guess = _guess(name, _spread(codes, rows, n_rows), adopted=bool(sure), used=used)
            found.append(((sure, named, seen.labels.kappa), guess))
    for column in row_names:
        if by_part := _from_row_names(column, rows, labels, features):
            found.append(((True, False, 1.0), by_part))
    return max(found, key=lambda entry: entry[0])[1] if found else None


def _guess(name: str, groups: np.ndarray, *, adopted: bool, used: bool) -> Guess:
    if adopted:
        sentence = f'"{name}" appears to name subjects, so the rows of each were kept together.'
        otherwise = "If new rows will come from the same subjects"
        option = f'include="{name}"' if used else "independent=True"
    else:
        sentence = f'"{name}" was used as a feature, though it could name subjects.'
        otherwise, option = "If new rows will come from other subjects", f'groups="{name}"'
    return Guess(
        kind="subjects",
        columns=(name,),
        adopted=adopted,
        sentence=sentence,
        otherwise=otherwise,
        option=option,
        hidden=(name,),
        groups=groups,
    )


def _codes(column: Column, rows: np.ndarray) -> np.ndarray | None:
    """Number the values of a column that could hold names. An empty cell is a value of its own."""
    glance = column.values[rows[:: len(rows) // _MOST_PAIRS + 1]]
    if column.kind == "date" or (column.kind == "number" and not is_whole(glance)):
        return None
    if ranks(glance).max() + 1 < FEWEST_GROUPS:
        return None
    values = column.values[rows]
    empty = np.isnan(values) if column.kind == "number" else np.equal(values, np.array(None))
    if empty.mean() > 0.5 or (column.kind == "text" and not names.says_identifier(column.name)):
        return None
    codes = column.identity()[rows]
    return ranks(np.where(empty, codes.max() + np.cumsum(empty), codes))


def _weigh(
    codes: np.ndarray, rows: np.ndarray, labels: np.ndarray, others: Sequence[Column], named: bool
) -> _Evidence | None:
    """Compare pairs of rows that share a value with pairs from adjacent values."""
    sizes = np.bincount(codes)
    if np.count_nonzero(sizes > 1) < (1 if named else FEWEST_GROUPS) or len(sizes) < FEWEST_GROUPS:
        return None
    if not named and (sizes.max() > len(rows) / 5 or len(sizes) < 2 * (labels.max() + 1)):
        return None
    rng, order = np.random.default_rng(0), along(codes)
    alike = codes[order[:-1]] == codes[order[1:]]
    inside, across = (rng.permutation(np.flatnonzero(at))[:_MOST_PAIRS] for at in (alike, ~alike))
    within, between = (agreement(labels[rows], order[at], order[at + 1]) for at in (inside, across))
    follows = between.kappa > within.kappa / 2
    if within.z <= SURE or named:
        return _Evidence(len(sizes), within, follows, 0.0, 0)

    strangers = rng.integers(len(rows), size=(2, _MOST_PAIRS))
    pairs = [rows[order[[at, at + 1]]] for at in (inside, across)] + [rows[strangers]]
    gaps = np.array([_gaps(other, pairs) for other in others[:_MOST_COLUMNS]]).reshape(-1, 3)
    near, next_door, far = gaps[gaps[:, 2] > 0].T
    # A column that simply follows the value, as pay follows age, is close next door too.
    apart = next_door > far / 2
    n_marked = np.count_nonzero(apart & (near < far / 2))
    marked = n_marked / len(far) if n_marked >= 2 else 0.0
    return _Evidence(len(sizes), within, follows, marked, int((apart & (near < far / 50)).sum()))


def _gaps(column: Column, pairs: list[np.ndarray]) -> list[float]:
    """Return a column's mean difference across each list of pairs, in ranks."""
    cells = column.values[np.hstack(pairs)]
    if column.kind in ("number", "date"):
        gaps = np.abs(np.subtract(*ranks(cells.ravel()).reshape(2, -1)))
    else:
        gaps = cells[0] != cells[1]
    return [part.mean() for part in np.split(gaps, np.cumsum([p.shape[1] for p in pairs[:-1]]))]


def _from_row_names(
    column: Column, rows: np.ndarray, labels: np.ndarray, features: Sequence[Column]
) -> Guess | None:
    """Look for a part of each row's name, as "S07" in "rec_S07_3", that its labels follow."""
    if column.kind != "text":
        return None
    tried = rows[along(column.values[rows])[:_MOST_ROW_NAMES]]
    tokens = [_TOKEN.findall(cell or "") for cell in column.values[tried]]
    best_z, best = SURE, None
    for part in _parts(min(max(map(len, tokens)), _MOST_TOKENS)):
        codes = ranks(np.array([" ".join(row[part]) for row in tokens], dtype=object))
        seen = _weigh(codes, tried, labels, features, named=False)
        # Blocks of serial numbers follow a label that was sorted, and are no subjects.
        if seen and seen.labels.z > best_z and (seen.marked >= 0.5 or not seen.follows):
            best_z, best = seen.labels.z, part
    if best is None:
        return None
    parts = [" ".join(_TOKEN.findall(cell or "")[best]) for cell in column.values[rows]]
    return Guess(
        kind="subjects",
        columns=(column.name,),
        sentence=f'Part of "{column.name}" appears to name subjects, so the rows of each were kept '
        "together.",
        otherwise="If new rows will come from the same subjects",
        option="independent=True",
        groups=_spread(ranks(np.array(parts, dtype=object)), rows, len(labels)),
    )


def _parts(n_tokens: int) -> Iterator[slice]:
    yield from (slice(end) for end in range(1, n_tokens))
    yield from (slice(at, at + 1) for at in range(1, n_tokens))


def _spread(codes: np.ndarray, rows: np.ndarray, n_rows: int) -> np.ndarray:
    groups = np.zeros(n_rows, dtype=np.int64)
    groups[rows] = codes
    return groups
