"""The JSON API, as docs/web.md describes it. No request names a file: pictures go by id."""

import io
import unicodedata
from typing import Any

from flask import Blueprint, Response, request

from steerdex import Box, DuplicateGroup, Entry, Hit, Index, MapBox, Stored, UnknownPictureError
from steerdex.cli.output.formatting import distinct_folders
from steerdex.cli.output.terminal import public_fields
from steerdex.cli.web import parameters
from steerdex.cli.web.references import file_key, parse_reference, reference_to
from steerdex.cli.web.uploads import MAX_UPLOAD_BYTES, PREFIX, Upload, Uploads
from steerdex.query.hits import CHANNELS
from steerdex.store.errors import MissingDecoderError

Json = dict[str, Any]

MAX_ITEMS = 1000  # in one answer
_MAX_GROUP_FILES = 100  # a blank frame can have thousands of copies
_PREVIEW_SIDE, _MAX_PREVIEW_SIDE = 1024, 4096  # pixels
_THUMBNAIL_SIDE = 128  # of an upload, to match the stored ones
_PREVIEW_QUALITY = 88
_LONGEST_NAME = 255  # of an upload, as of a file
# A preview gets sharper when its drive comes back, and `update` may make a thumbnail anew.
_CACHING = "private, max-age=60"


class Api:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._uploads = Uploads()

    def blueprint(self) -> Blueprint:
        api = Blueprint("api", __name__)
        api.get("/status")(self.status)
        api.get("/folders")(self.folders)
        api.get("/pictures")(self.pictures)
        api.get("/pictures/<id>")(self.picture)
        api.get("/pictures/<id>/thumbnail")(self.thumbnail)
        api.get("/pictures/<id>/preview")(self.preview)
        api.post("/files")(self.files)
        api.post("/uploads")(self.upload)
        api.get("/search")(self.search)
        api.get("/explain")(self.explain)
        api.get("/duplicates")(self.duplicates)
        return api

    def status(self) -> Json:
        status = self._index.status()
        return {
            "pictures": status.pictures,
            "roots": [
                {"path": str(root.path), "online": root.online, "pictures": root.pictures}
                for root in status.roots
            ],
            "version": status.generation + "".join(str(int(it.online)) for it in status.roots),
            "upload_limit": MAX_UPLOAD_BYTES,
            "has_parts": any(it.tile or it.crops or it.pages == "all" for it in status.roots),
        }

    def folders(self) -> Json:
        text = _folded(request.args.get("containing", ""))
        found = [it for it in self._index.folders().items() if text in _folded(str(it[0]))]
        # Shallow ones first, so that a list which is cut short still spans the collection.
        found.sort(key=lambda it: len(it[0].parts))
        shown = [{"path": str(path), "pictures": count} for path, count in found[_page()]]
        return {"total": len(found), "folders": shown}

    def pictures(self) -> Json:
        page, under = _page(), parameters.folder()
        entries = self._index.list(under, page.start, page.stop - page.start)
        return {"total": self._index.count(under), "pictures": list(map(_file_json, entries))}

    def picture(self, id: str) -> Json:
        if id.startswith(PREFIX):
            _, name, width, height = self._uploads.get(id)
            return {"id": id, "name": name, "width": width, "height": height, "files": []}
        part = parse_reference(id)
        if not (files := self._index.files(part.id)):
            raise UnknownPictureError("the index no longer has that picture; choose another")
        width, height = files[0].width, files[0].height
        if part.box:
            self._index.thumbnail(part.id, part.box, part.page)  # refuses one that is not indexed
            width, height = part.box[2:]
        elif part.page:
            _, (width, height) = self._index.preview(part, _THUMBNAIL_SIDE)
        where = {"id": part.id, "box": part.box, "page": part.page}
        return where | {"width": width, "height": height, "files": list(map(_file_json, files))}

    def files(self) -> Json:
        """What has become of the pictures that a page shows."""
        found = self._index.files_of(parameters.ids(MAX_ITEMS))
        return {id: {file_key(it.path): it.offline for it in found[id]} for id in found}

    def thumbnail(self, id: str) -> Response:
        if id.startswith(PREFIX):
            return _jpeg(self._rendered(id, _THUMBNAIL_SIDE))
        part = parse_reference(id)
        box = parameters.box("box") or part.box
        return _jpeg(self._index.thumbnail(part.id, box, part.page))

    def preview(self, id: str) -> Response:
        side = parameters.number("side", _PREVIEW_SIDE, _THUMBNAIL_SIDE, _MAX_PREVIEW_SIDE)
        return _jpeg(self._rendered(id, side, parameters.box("region")))

    def upload(self) -> tuple[Json, int]:
        data, name = request.get_data(), request.args.get("name", "")[:_LONGEST_NAME]
        _, size = self._index.preview(data, _THUMBNAIL_SIDE)  # refuses what is no picture
        return self.picture(self._uploads.keep(Upload(data, name, *size))), 201

    def search(self) -> Json:
        query = self._query(parameters.required("q"), request.args.get("file"))
        like, unlike = (
            list(map(self._query, request.args.getlist(it))) for it in ("like", "unlike")
        )
        hits = self._index.search(
            query,
            parameters.number("top", 10, 1, MAX_ITEMS),
            only=request.args.get("only") or None,
            under=parameters.folder(),
            one_per_folder=parameters.switch("one_per_folder"),
            all_places=parameters.switch("all_places"),
            like=like,
            unlike=unlike,
            region=parameters.box("region"),
            any_rotation=parameters.switch("any_rotation"),
            ignore_color=parameters.switch("ignore_color"),
        )
        return {"hits": list(map(_hit_json, hits, _map_boxes(hits)))}

    def explain(self) -> Json:
        comparison = self._index.explain(
            self._query(parameters.required("q")),
            parse_reference(parameters.required("hit")),
            region=parameters.box("region"),
            box=parameters.box("box"),
        )
        bands = comparison.bands.tolist()
        return {"divergence": comparison.total, "channels": CHANNELS, "bands": bands}

    def duplicates(self) -> Json:
        page = _page()
        groups = self._index.duplicates(
            edited=parameters.switch("edited"),
            under=parameters.folder(),
            against=parameters.folder("against"),
        )
        spare, shown = sum(it.spare_bytes for it in groups), list(map(_group_json, groups[page]))
        return {"total": len(groups), "spare_bytes": spare, "groups": shown}

    def _query(self, id: str, file: str | None = None) -> bytes | Stored:
        if id.startswith(PREFIX):
            return self._uploads.get(id).data
        part = parse_reference(id)
        paths = [it.path for it in self._index.files(part.id)] if file else []
        return part._replace(path=next((it for it in paths if file_key(it) == file), None))

    def _rendered(self, id: str, side: int, region: Box | None = None) -> bytes:
        """Always encoded anew: a browser gets pixels, and never a file's own bytes."""
        file = io.BytesIO()
        image, _ = self._index.preview(self._query(id), side, region)
        image.save(file, "JPEG", quality=_PREVIEW_QUALITY)
        return file.getvalue()


def _folded(text: str) -> str:
    """A Mac stores "é" as a letter and an accent, and a keyboard types it as one character."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())


def _page() -> slice:
    skip = parameters.number("skip", 0)
    return slice(skip, skip + parameters.number("limit", 100, most=MAX_ITEMS))


def _record_json(record: Entry | Hit) -> Json:
    return public_fields(record) | {"path": str(record.path), "file": file_key(record.path)}


def _hit_json(hit: Hit, place: MapBox | None) -> Json:
    reference = reference_to(hit.id, hit.box, hit.page)
    return _record_json(hit) | {"reference": reference, "map_box": place}


def _map_boxes(hits: list[Hit]) -> list[MapBox | None]:
    try:
        return Index.map_boxes(hits)
    except MissingDecoderError:  # the hits are as good without the `geo` extra
        return [None] * len(hits)


def _file_json(entry: Entry) -> Json:
    return _record_json(entry) | {"offline": entry.offline}


def _group_json(group: DuplicateGroup) -> Json:
    files, folders = group.files[:_MAX_GROUP_FILES], distinct_folders(group.paths)
    shown = [_file_json(file) | {"folder": it} for file, it in zip(files, folders, strict=False)]
    return {"exact": group.is_exact, "count": len(group.files), "files": shown}


def _jpeg(data: bytes) -> Response:
    return Response(data, mimetype="image/jpeg", headers={"Cache-Control": _CACHING})
