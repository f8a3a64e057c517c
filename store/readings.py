"""Which of a file's bands and pages make its picture."""

from dataclasses import dataclass

from steerdex.store.errors import UsageError

MOST_BANDS = 65_535  # as many as a TIFF can hold
PAGE_CHOICES = ("first", "all")


@dataclass(frozen=True)
class Reading:
    """One file that is read in two ways is two pictures, each with an id of its own."""

    bands: tuple[int, ...] = ()  # from 1: red, green and blue, or grey. None chosen is the default.
    pages: str = "first"

    def __post_init__(self) -> None:
        if len(self.bands) not in (0, 1, 3) or not all(1 <= it <= MOST_BANDS for it in self.bands):
            raise UsageError(
                "bands are three numbers from 1 for red, green and blue, or one for grey, "
                f"not {','.join(map(str, self.bands))}"
            )
        if self.pages not in PAGE_CHOICES:
            raise UsageError(f"pages must be first or all, not {self.pages!r}")


AS_IT_IS = Reading()
