"""The file that `--geojson` writes."""

import json
import os
from contextlib import suppress
from pathlib import Path

from steerdex import Answer, Index, UsageError
from steerdex.cli.output import terminal
from steerdex.cli.output.formatting import plural, short_path
from steerdex.cli.output.targets import place_problem, replacing

_SUFFIXES = (".geojson", ".json")


class MapFile:
    """Making one refuses a file that must not or cannot be it."""

    def __init__(self, file: str) -> None:
        self._file = Path(os.path.abspath(os.path.expanduser(file)))
        generator = Index.geojson([])["generator"]  # which fails now if the extra is missing
        problem = place_problem(self._file, _SUFFIXES)
        if not problem and self._file.exists() and not _is_from(generator, self._file):
            problem = "it exists and is not an earlier result; delete it, or choose another name"
        if problem:
            raise UsageError(f"cannot write the GeoJSON to {file}: {problem}")

    def save(self, answers: list[Answer]) -> None:
        collection = Index.geojson(answers)
        with replacing(self._file) as draft:
            draft.write_text(json.dumps(collection, ensure_ascii=False) + "\n", "utf-8")
        written = len(collection["features"])
        note = f"Wrote {plural(written, 'hit')} to {short_path(self._file)}."
        if others := sum(len(it.hits) for it in answers) - written:
            note += f" It leaves out {others:,} whose files are offline or not on a map."
        terminal.message(note)


def _is_from(generator: str, file: Path) -> bool:
    with suppress(ValueError, OSError, AttributeError):
        return not (data := file.read_bytes()) or json.loads(data).get("generator") == generator
    return False
