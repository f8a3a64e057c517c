"""Cards for the answers of `classify`, `audit`, `outliers` and `clusters`."""

import io
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from PIL import Image, ImageOps

from steerdex import Index, Outlier, Sample, UnknownPictureError
from steerdex.cli.visual.cards import SIDE, Card, query_card


def sample_card(
    index: Index,
    sample: Sample,
    label: str = "",
    figures: str = "",
    source: Path | bytes | None = None,
) -> Card:
    """From the index if the picture is there, and else from `source` or its file."""
    picture = None
    with suppress(UnknownPictureError):
        if sample.id:
            data = io.BytesIO(index.thumbnail(sample.id, sample.box, sample.page))
            picture = ImageOps.contain(Image.open(data).convert("RGB"), (SIDE, SIDE))
    picture = picture or query_card(index, sample.path, source or sample.path, None).picture
    return Card(picture, sample.path, label, figures, sample.box, page=sample.page)


def with_nearest(index: Index, first: Card, nearest: list[Sample]) -> Iterator[Card]:
    yield first
    yield from (sample_card(index, it, it.label or "near") for it in nearest)


def outlier_cards(
    index: Index, outlier: Outlier, path: Path, source: Path | bytes
) -> Iterator[Card]:
    """A frame with its heat and then without, or a picture and then its nearest."""
    from steerdex.cli.visual.heatmaps import draw_heat

    sample = Sample(path, outlier.id, None, outlier.page)
    label = "unusual" if outlier.unusual else "usual"
    card = sample_card(index, sample, label, f"{outlier.score:.2f}", source)
    if outlier.verdict and card.picture:
        yield card._replace(picture=draw_heat(card.picture, outlier.verdict))
        yield card._replace(label="frame", figures="")
    else:
        yield from with_nearest(index, card, outlier.nearest)
