"""Tell new inodes from new files. FAT and some shares number their files anew at each mount."""

from steerdex.collection.roots.evidence import holds
from steerdex.collection.roots.walk import Listing, times_of, without_inode
from steerdex.store.catalog import Catalog
from steerdex.store.roots import Root

_FAT_TICK_NS = 10_000_000  # FAT and exFAT keep no finer time


def merely_renumbered(
    catalog: Catalog, root: Root, listing: Listing, known: dict[bytes, bytes | None]
) -> set[bytes]:
    """The names whose stamps differ by the inode alone, if a new mount explains that."""
    alike = {
        name: stamp
        for name, stamp in listing.stamps.items()
        if without_inode(stamp) == without_inode(known.get(name) or b"")
    }
    # One that has the whole stamp of a neighbour is that neighbour, renamed.
    old = set(known.values()) if alike else set()
    names = {name for name, stamp in alike.items() if stamp not in old}
    if 2 * len(names) <= len(alike):  # the others kept their inodes, so these were replaced
        return set()
    if all(times_of(alike[name])[1] % _FAT_TICK_NS == 0 for name in names):
        return names
    # Elsewhere the folder may have been swapped for its like, so one picture is compared.
    rows = (catalog.file(root, listing.folder, name) for name in sorted(names))
    picture = next((row for row in rows if row and row.content), None)
    return names if picture and holds(root.path, picture, root.rules.reading) else set()
