"""Format 1: the initial schema."""

from alembic import op
from sqlalchemy import Boolean, Column, ForeignKey, Index, Integer, LargeBinary, Text, text

revision = "format_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "state",
        Column("format_version", Integer, primary_key=True),
        Column("generation", Text, nullable=False),
        Column("settings", Text, nullable=False),
        Column("home", LargeBinary, nullable=False),
        Column("decoders", Text, nullable=False),
        Column("fit", Text),
    )
    op.create_table(
        "roots",
        Column("id", Integer, primary_key=True),
        Column("path", LargeBinary, nullable=False),
        Column("include", Text, nullable=False),
        Column("exclude", Text, nullable=False),
        Column("crops", Boolean, nullable=False),
        Column("tile", Integer, nullable=False),
        Column("removed", Text, nullable=False),
        Column("mounts", Text, nullable=False),
    )
    op.create_table(
        "files",
        Column("root_id", Integer, ForeignKey("roots.id"), primary_key=True),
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
    op.create_table(
        "segments",
        Column("id", Integer, primary_key=True),
        Column("row_count", Integer, nullable=False),
        Column("file", Text, nullable=False),
        Column("signatures", Text, nullable=False),
    )
    op.create_table(
        "records",
        Column("content", LargeBinary, primary_key=True),
        Column("layout", Text, primary_key=True),
        Column("width", Integer, nullable=False),
        Column("height", Integer, nullable=False),
        Column("segment_id", Integer, ForeignKey("segments.id"), nullable=False),
        Column("first_row", Integer, nullable=False),
        Column("row_count", Integer, nullable=False),
        Column("live", Boolean, nullable=False),
        Index("records_by_segment", "segment_id", "first_row"),
        Index("dead_records", "live", sqlite_where=text("live = 0")),
        sqlite_with_rowid=False,
    )
