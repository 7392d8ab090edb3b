"""Options shared by the commands that make decisions."""

from typing import Annotated

import typer

Costs = Annotated[
    str | None,
    typer.Option(
        metavar="FILE|absolute",
        help="A table with true classes down its first column and predictions across its header, "
        "or 'absolute' for the distance between numeric labels. By default every mistake costs 1.",
    ),
]
Tolerance = Annotated[
    float | None,
    typer.Option(
        metavar="DISTANCE", help="Count a numeric label this close to the truth as right."
    ),
]
Refer = Annotated[
    float | None,
    typer.Option(metavar="COST", help="Allow the answer 'refer', at this cost whatever the truth."),
]
Priors = Annotated[
    str | None,
    typer.Option(
        metavar="SHARES", help="The class shares in use: balanced, 0.9,0.1 or yes=10%,no=90%."
    ),
]


def split_names(text: str | None) -> list[str]:
    """Split a comma-separated option."""
    return [name.strip() for name in text.split(",")] if text else []
