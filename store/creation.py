"""Make an index's folder and catalog, or bring an older catalog up to this format."""

from pathlib import Path

from sqlalchemy import update

from steerdex.store import schema
from steerdex.store.catalog import Catalog
from steerdex.store.connections import (
    CATALOG_DRAFT,
    drafted,
    insert_state,
    install_draft,
    migrated,
    vouch_for,
)
from steerdex.store.database import is_index
from steerdex.store.errors import UsageError
from steerdex.store.files import DATA_FOLDER
from steerdex.store.ledger import Ledger
from steerdex.store.locking import HOLDER_NAME, LOCK_NAME
from steerdex.store.settings import FORMAT_VERSION, Settings
from steerdex.store.soundness import verify_catalog, verify_not_replaced

_OWN_NAMES = {DATA_FOLDER, LOCK_NAME, HOLDER_NAME, CATALOG_DRAFT, f"{CATALOG_DRAFT}-journal"}


def prepare_folder(folder: Path) -> None:
    names = {path.name for path in folder.glob("[!.]*")} - _OWN_NAMES - {"lost+found"}
    data = next((folder / DATA_FOLDER).glob("[!.]*"), None)
    # The catalog is looked for last, since another writer may be making it just now.
    if (names or data) and not is_index(folder):
        raise UsageError(f"{folder} holds other files; give --index a new or an empty folder")
    (folder / DATA_FOLDER).mkdir(parents=True, exist_ok=True)


def create_catalog(folder: Path, settings: Settings) -> None:
    with drafted(folder) as connection:
        insert_state(folder, connection, settings)
        vouch_for(folder, connection)
    install_draft(folder)


def upgrade_catalog(catalog: Catalog) -> None:
    """In one transaction. Damage must not be given checksums, so it is looked for first."""
    verify_catalog(catalog)
    verify_not_replaced(catalog, Ledger(catalog.folder).survey())
    serial = catalog.commit().serial
    with migrated(catalog.path) as connection:
        connection.execute(update(schema.state).values(format_version=FORMAT_VERSION))
        vouch_for(catalog.folder, connection, serial)
