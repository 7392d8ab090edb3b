"""`bayesbound gan`: train a GAN, draw from it and score it."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bayesbound.cli.terminal import progress_bar, show, tell
from bayesbound.errors import InputError
from bayesbound.outputs import atomic_path, check_output

if TYPE_CHECKING:
    from bayesbound.gan import Run

gan = typer.Typer(
    help="Train a Bayes GAN on your images, draw from it and score it.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_IMAGES = "A folder of pictures, or a .npy, .npz or IDX file."
_FEATURES = "auto, classifier, random, or a Hugging Face model's name or folder."
_LARGEST_GRID = 10_000

Labels = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="One class a real image, for the classifier features."),
]
Size = Annotated[int | None, typer.Option(metavar="N", help="Resize images to N pixels a side.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or mps.")]
Last = Annotated[bool, typer.Option("--last", help="Draw from the last epoch, not the best.")]
DrawSeed = Annotated[int, typer.Option(metavar="S", help="Chooses the images drawn.")]


@gan.command()
def train(
    images: Annotated[Path, typer.Argument(metavar="IMAGES", help=_IMAGES)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for this run.")],
    objective: Annotated[
        str | None, typer.Option(help="bayes (the default), minimax or non-saturating.")
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(metavar="N", help="Passes in all: 15, or more for a small set.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="0 by default.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue the run in DIR, with its settings.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the run in DIR.")] = False,
    labels: Labels = None,
    size: Size = None,
    width: Annotated[
        int | None, typer.Option(metavar="N", help="Network width: 32, or try 128 on a GPU.")
    ] = None,
    batch_size: Annotated[int | None, typer.Option(metavar="N", help="64 by default.")] = None,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="0.0005 by default.")
    ] = None,
    output_norm: Annotated[
        bool | None,
        typer.Option(help="Batch norm before the sigmoid, on by default; bayes needs it."),
    ] = None,
    augment: Annotated[
        bool | None, typer.Option(help="Alter what the discriminator sees; on for a small set.")
    ] = None,
    smooth: Annotated[
        bool | None, typer.Option(help="A generator with less 4-pixel texture; on for colour.")
    ] = None,
    features: Annotated[str | None, typer.Option(metavar="MODEL", help=_FEATURES)] = None,
    samples: Annotated[
        int | None, typer.Option(metavar="N", help="Score at most N images a side (10,000).")
    ] = None,
    device: Device = "auto",
) -> None:
    """Train on grey or colour images of up to 64 pixels a side."""
    from bayesbound.gan import train as train_gan

    def report(run: "Run") -> None:
        tell([f"{run.history[-1]}{f'; collapsed: {run.collapse}' if run.collapse else ''}"])

    try:
        with progress_bar("Training") as progress:
            run = train_gan(
                images,
                out,
                labels=labels,
                size=size,
                epochs=epochs,
                resume=resume,
                overwrite=overwrite,
                device=device,
                progress=progress,
                on_epoch=report,
                objective=objective,
                seed=seed,
                width=width,
                batch_size=batch_size,
                learning_rate=learning_rate,
                output_norm=output_norm,
                augment=augment,
                smooth=smooth,
                features=features,
                samples=samples,
            )
    except KeyboardInterrupt:
        tell([f"Stopped. Finished epochs are kept in {out}; continue with --resume."])
        raise typer.Exit(130) from None
    tell(run.notes)
    show(f"{'Best epoch':<20}{run.best.number} of {len(run.history)}\n{run.best.score}")
    show(f"{'Samples':<20}{run.grid(run.best.number)}")


@gan.command()
def sample(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A .npy or .npz of uint8 images, or a .png grid.")
    ],
    number: Annotated[int, typer.Option("-n", "--number", metavar="N", help="How many.")] = 64,
    seed: DrawSeed = 0,
    last: Last = False,
    device: Device = "auto",
) -> None:
    """Draw new images from a run's best epoch."""
    kind = out.suffix.lower()
    if kind not in (".npy", ".npz", ".png"):
        raise InputError(f"Cannot write images to {out.name}; end it in .npy, .npz or .png.")
    if kind == ".png" and number > _LARGEST_GRID:
        raise InputError(f"A grid holds at most {_LARGEST_GRID:,} images; write more to a .npy.")
    check_output(out)

    import numpy as np

    from bayesbound.gan.pixels import save_grid
    from bayesbound.gan.run import load_run
    from bayesbound.gan.sampling import draw_from
    from bayesbound.wording import counted

    run = load_run(folder)
    images = draw_from(run, number, seed, last, device)
    if kind == ".png":
        save_grid(images, run.pixels.peak, out)
    else:
        with atomic_path(out) as scratch, scratch.open("wb") as file:
            if kind == ".npy":
                np.save(file, run.pixels.arrange(images))
            else:
                np.savez_compressed(file, images=run.pixels.arrange(images))
    if run.collapse:
        tell([f"This run collapsed: {run.collapse}."])
    epoch = run.history[-1] if last else run.best
    tell([f"Wrote {counted(number, 'image')} from epoch {epoch.number} to {out}."])


@gan.command()
def score(
    generated: Annotated[
        Path, typer.Argument(metavar="GENERATED", help="The folder of a run, or any images.")
    ],
    real: Annotated[Path, typer.Argument(metavar="REAL", help=_IMAGES)],
    features: Annotated[str, typer.Option(metavar="MODEL", help=_FEATURES)] = "auto",
    samples: Annotated[
        int, typer.Option(metavar="N", help="Use at most N images a side.")
    ] = 10_000,
    labels: Labels = None,
    size: Size = None,
    seed: DrawSeed = 0,
    last: Last = False,
    certify: Annotated[
        bool, typer.Option("--certify", help="Add the certified bound of `compare`; slower.")
    ] = False,
    device: Device = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """How close generated images come to real ones, and whether they copy or omit any."""
    from bayesbound.gan import score as score_images

    result = score_images(
        generated,
        real,
        labels=labels,
        size=size,
        features=features,
        samples=samples,
        seed=seed,
        last=last,
        certify=certify,
        device=device,
    )
    tell(result.notes)
    show(json.dumps(result.to_dict(), indent=2) if as_json else str(result))
