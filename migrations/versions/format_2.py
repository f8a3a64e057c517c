"""Format 2: checksums, roots' bands, pages and volumes, superseded rows, filtered pictures."""

from alembic import op
from sqlalchemy import Column, ForeignKey, Index, Integer, LargeBinary, Text

revision = "format_2"
down_revision = "format_1"


def upgrade() -> None:
    op.add_column("state", Column("serial", Integer, nullable=False, server_default="0"))
    op.add_column("state", Column("checksums", Text, nullable=False, server_default="{}"))
    for name, default in {"bands": "[]", "pages": "first", "volumes": "{}"}.items():
        op.add_column("roots", Column(name, Text, nullable=False, server_default=default))
    # More formats are read now, so the next scan looks at what was no picture.
    op.execute("UPDATE files SET stamp = NULL WHERE content IS NULL")
    op.create_table(
        "superseded",
        Column("segment_id", Integer, ForeignKey("segments.id"), nullable=False),
        Column("first_row", Integer, nullable=False),
        Column("row_count", Integer, nullable=False),
        Index("superseded_by_segment", "segment_id"),
    )
    op.create_table(
        "filtered",
        Column("root_id", Integer, ForeignKey("roots.id"), primary_key=True),
        Column("folder", LargeBinary, primary_key=True),
        Column("pictures", Integer, nullable=False),
        sqlite_with_rowid=False,
    )
