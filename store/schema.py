"""The catalog's tables as the current format has them. The migrations create them."""

from sqlalchemy import (
    Boolean,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()

state = Table(
    "state",
    metadata,
    Column("format_version", Integer, primary_key=True),
    Column("generation", Text, nullable=False),
    Column("settings", Text, nullable=False),
    Column("home", LargeBinary, nullable=False),
    Column("decoders", Text, nullable=False),
    Column("fit", Text),
    Column("serial", Integer, nullable=False, server_default="0"),
    Column("checksums", Text, nullable=False, server_default="{}"),
)

roots = Table(
    "roots",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("path", LargeBinary, nullable=False),
    Column("include", Text, nullable=False),
    Column("exclude", Text, nullable=False),
    Column("crops", Boolean, nullable=False),
    Column("tile", Integer, nullable=False),
    Column("removed", Text, nullable=False),
    Column("mounts", Text, nullable=False),
    Column("bands", Text, nullable=False, server_default="[]"),
    Column("pages", Text, nullable=False, server_default="first"),
    Column("volumes", Text, nullable=False, server_default="{}"),
)

files = Table(
    "files",
    metadata,
    Column("root_id", ForeignKey("roots.id"), primary_key=True),
    Column("folder", LargeBinary, primary_key=True),
    Column("name", LargeBinary, primary_key=True),
    Column("stamp", LargeBinary),
    Column("size", Integer, nullable=False),
    Column("content", LargeBinary),
    Column("reason", Text),
    Index("files_by_content", "content", sqlite_where=text("content IS NOT NULL")),
    Index("non_pictures", "root_id", "folder", sqlite_where=text("content IS NULL")),
    sqlite_with_rowid=False,
)

# How many pictures a root's patterns left out. By folder, since a scan may cover a part of a root.
filtered = Table(
    "filtered",
    metadata,
    Column("root_id", ForeignKey("roots.id"), primary_key=True),
    Column("folder", LargeBinary, primary_key=True),
    Column("pictures", Integer, nullable=False),
    sqlite_with_rowid=False,
)

segments = Table(
    "segments",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("row_count", Integer, nullable=False),
    Column("file", Text, nullable=False),
    Column("signatures", Text, nullable=False),
)

# Rows of a segment whose record has been described again, and is in another segment now.
superseded = Table(
    "superseded",
    metadata,
    Column("segment_id", ForeignKey("segments.id"), nullable=False),
    Column("first_row", Integer, nullable=False),
    Column("row_count", Integer, nullable=False),
    Index("superseded_by_segment", "segment_id"),
)

records = Table(
    "records",
    metadata,
    Column("content", LargeBinary, primary_key=True),
    Column("layout", Text, primary_key=True),
    Column("width", Integer, nullable=False),
    Column("height", Integer, nullable=False),
    Column("segment_id", ForeignKey("segments.id"), nullable=False),
    Column("first_row", Integer, nullable=False),
    Column("row_count", Integer, nullable=False),
    Column("live", Boolean, nullable=False),
    Index("records_by_segment", "segment_id", "first_row"),
    Index("dead_records", "live", sqlite_where=text("live = 0")),
    sqlite_with_rowid=False,
)
