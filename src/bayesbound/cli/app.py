"""The `bayesbound` command."""

import sys
from typing import Annotated

import typer

import bayesbound
from bayesbound.cli.classify import classify
from bayesbound.cli.columns import columns
from bayesbound.cli.compare import compare
from bayesbound.cli.decide import decide
from bayesbound.cli.estimate import demo, estimate
from bayesbound.cli.exact import exact
from bayesbound.cli.gan import gan
from bayesbound.cli.groups import register
from bayesbound.cli.predict import predict
from bayesbound.cli.process import orderly_termination, seldom_collecting, tolerant_streams
from bayesbound.cli.reproduce import reproduce
from bayesbound.cli.show import show
from bayesbound.cli.terminal import tell
from bayesbound.cli.votes import votes
from bayesbound.errors import ClusterError, InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


app.add_typer(gan, name="gan")
app.add_typer(reproduce, name="reproduce")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"bayesbound {bayesbound.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """How good can any classifier get on your data?"""


register(app, estimate)
app.command()(demo)
register(app, show)
register(app, compare)
register(app, columns)
register(app, classify)
app.command()(predict)
app.command()(decide)
app.command()(exact)
app.command()(votes)


def main() -> None:
    """Run a command. Bad input exits 2 and a lost cluster 4, each with one sentence."""
    with orderly_termination(), tolerant_streams(), seldom_collecting():
        _run()


def _run() -> None:
    try:
        app(prog_name="bayesbound")
    except (InputError, OSError) as error:
        tell([f"Error: {error}"])
        sys.exit(2)
    except ClusterError as error:
        tell([f"Error: {error}"])
        sys.exit(4)
    except MemoryError:
        tell(["Error: The machine ran out of memory; use fewer rows, as with --max-rows."])
        sys.exit(2)
