"""The Alembic history of the catalog's schema."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import Connection


def upgrade(connection: Connection, version: int) -> None:
    """Bring a catalog to a format's schema, inside the caller's transaction.

    Foreign keys must be off: with them on, a batch rebuild of a table deletes cascading rows.
    """
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(config, f"format_{version}")
