"""Charts and thumbnails as text that can stand inside a page."""

import re
import warnings
from base64 import b64encode
from collections.abc import Callable, Sequence
from io import BytesIO, StringIO

import numpy as np
from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

_PIXELS_AN_INCH = 96
_THUMBNAIL_SIDE = 160
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def svg(name: str, width: float, height: float, draw: Callable[[Axes], None]) -> Markup:
    """Return a chart of about that many pixels, with real text and the same bytes every time."""
    settings = {"svg.fonttype": "none", "svg.hashsalt": name}
    with style.context(["default", settings]), warnings.catch_warnings():
        # The browser sets the text, in fonts that have these glyphs.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        size = width / _PIXELS_AN_INCH, height / _PIXELS_AN_INCH
        figure = Figure(figsize=size, layout="constrained")
        draw(figure.add_subplot())
        document = StringIO()
        figure.savefig(
            document, format="svg", metadata=_NO_METADATA, bbox_inches="tight", pad_inches=0.04
        )
    element = "<svg" + document.getvalue().partition("<svg")[2]
    # Every chart names its groups alike, and a page may use a name only once. Matplotlib has
    # escaped the text, so only its own tags can match.
    element = re.sub(r'<g id="[^"]*"', "<g", element)
    return Markup(re.sub(r"\s*\n\s*", " ", element))


def thumbnails(images: Sequence[np.ndarray]) -> list[str]:
    """Return images (h, w, c) as data URIs, on one scale from black to white."""
    if not images:
        return []
    stack = np.stack(images)
    # Of two channels the first is shown; of more than three, the first three as colours.
    stack = (stack[..., :3] if stack.shape[3] >= 3 else stack[..., 0]).astype(np.float64)
    black = min(stack.min(), 0) if images[0].dtype == np.uint8 else stack.min()
    levels = (stack - black) * (255 / (stack.max() - black or 1))
    return [_data_uri(Image.fromarray(plane)) for plane in levels.round().astype(np.uint8)]


def _data_uri(picture: Image.Image) -> str:
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    file = BytesIO()
    picture.save(file, "PNG")
    return "data:image/png;base64," + b64encode(file.getvalue()).decode()
