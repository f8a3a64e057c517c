"""An index's totals."""

from steerdex.collection.listing import picture_count, scopes_under
from steerdex.collection.paths import as_path
from steerdex.collection.reports import RootStatus, Status
from steerdex.collection.roots.presence import is_online
from steerdex.store.catalog import Catalog
from steerdex.store.files import size_on_disk
from steerdex.store.snapshot import Snapshot


def status(snapshot: Snapshot, catalog: Catalog) -> Status:
    with snapshot.pinned(catalog):
        counts = {it: picture_count(snapshot, catalog, it) for it in scopes_under(catalog, None)}
        reasons = catalog.reasons()
        filtered = catalog.filtered_totals()
        outdated = snapshot.cached("outdated", catalog.outdated_count)
    roots = [
        RootStatus(
            as_path(scope.path),
            is_online(catalog, scope.root),
            pictures,
            (rules := scope.root.rules).include,
            rules.exclude,
            rules.crops,
            rules.tile or None,
            filtered.get(scope.root.number, 0),
            rules.bands or None,
            rules.pages,
        )
        for scope, pictures in counts.items()
    ]
    size = size_on_disk(catalog.folder)
    return Status(
        path=catalog.folder,
        format_version=snapshot.format_version,
        generation=snapshot.generation,
        settings=snapshot.settings,
        roots=roots,
        pictures=sum(root.pictures for root in roots),
        records=snapshot.row_count - len(snapshot.dead),
        segments=len(snapshot.segments),
        size=size,
        reclaimable=size * len(snapshot.dead) // max(1, snapshot.row_count),
        ignored=reasons.get(None, 0),
        skipped={reason: count for reason, count in reasons.items() if reason},
        outdated=outdated,
        filtered=sum(root.filtered for root in roots),
    )
