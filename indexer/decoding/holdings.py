"""What a file holds besides the pixels that `decode` gives, as its own reader tells it."""

from typing import NamedTuple

from PIL import Image


class Holdings(NamedTuple):
    image: Image.Image | None = None  # the picture as it is stored, for its alpha and its palette
    is_lossy: bool = False
    has_more: bool = False  # layers, other faces or sizes, deep samples, light beyond white
