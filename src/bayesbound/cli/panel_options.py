"""Options shared by the commands that run the panel of critics."""

from pathlib import Path
from typing import Annotated, Literal

import typer

_COLUMN = "a name, a position from 1, 'first' or 'last'"

Target = Annotated[
    str | None, typer.Option("--target", "-t", metavar="COL", help=f"The labels: {_COLUMN}.")
]
Drop = Annotated[
    list[str] | None,
    typer.Option(metavar="COLS", help="Columns to leave out, with commas between."),
]
Keep = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLS",
        help="The only columns to use; or, if they were all set aside as identifiers, columns to "
        "bring back.",
    ),
]
Groups = Annotated[
    str | None,
    typer.Option(
        metavar="COL", help="The subject of each row. A group counts once and stays whole."
    ),
]
Copies = Annotated[
    Literal["auto", "group", "keep"],
    typer.Option(help="Whether identical rows count once (group) or each time (keep)."),
]
ExactLabels = Annotated[
    bool, typer.Option("--exact-labels", help="Take every distinct label as a class of its own.")
]
Effort = Annotated[
    Literal["quick", "default", "thorough"], typer.Option(help="How hard to look for structure.")
]
Critics = Annotated[
    str | None,
    typer.Option(metavar="NAMES", help="The models to pool; 'bound' is the paper's own method."),
]
Confidence = Annotated[
    float, typer.Option(metavar="LEVEL", help="Of each certified bound, such as 0.99.")
]
Seed = Annotated[int, typer.Option(metavar="N", help="The same seed gives the same result.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Cores to use; all by default.")]
Embed = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL", help="A Hugging Face model that adds features for text or images."
    ),
]
Size = Annotated[int | None, typer.Option(metavar="PIXELS", help="Resize images to this side.")]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Html = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write a report, as one offline page.")
]
