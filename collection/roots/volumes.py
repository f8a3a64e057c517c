"""What the system can tell about the volume that a folder is on. Nothing is written to it."""

import ctypes
import os
import re
import struct
import sys
from contextlib import suppress
from typing import NamedTuple

_BY_UUID = "/dev/disk/by-uuid"
# Their files can change elsewhere, and no event tells of that.
_SHARED_KINDS = re.compile(r"nfs4?|cifs|smb3|9p|virtiofs|vboxsf|ceph|lustre|gpfs|afs|fuse(\..*)?")

_ATTR_VOL_UUID = struct.pack("=HH5I", 5, 0, 0, 0x80040000, 0, 0, 0)  # macOS's `struct attrlist`
_STATX_MNT_ID_UNIQUE, _STATX_BYTES, _STATX_MNT_ID_AT = 0x4000, 256, 144


class Mount(NamedTuple):
    point: bytes
    device: int
    kind: str
    source: str


def mounts() -> list[Mount]:
    """Linux's table of them. Other systems have none."""
    found = []
    with suppress(OSError), open("/proc/self/mountinfo", "rb") as table:
        for line in table if sys.platform == "linux" else ():
            own, _, shared = (it.split(b" ") for it in line.partition(b" - "))
            point = re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), own[4])
            device = os.makedev(*map(int, own[2].split(b":")))
            found.append(Mount(point, device, *map(os.fsdecode, shared[:2])))
    return found


def is_mount(path: bytes) -> bool:
    return os.path.ismount(os.fsdecode(path))  # on Windows it takes no bytes


def share_a_volume(first: bytes, second: bytes) -> bool:
    try:
        return os.stat(first).st_dev == os.stat(second).st_dev
    except OSError:
        return False


def volume_name(folder: bytes) -> str:
    """A name that outlasts a remount and a reboot, or "" if the volume has none."""
    try:
        device = os.stat(folder).st_dev
        if sys.platform == "win32":
            # The serial number, of which Python 3.11 gives only these bits.
            return f"{serial:08x}" if (serial := device & 0xFFFFFFFF) else ""
        if sys.platform == "darwin":
            return _macos_uuid(folder)
        # ext4, Btrfs and ZFS derive this from their UUID. XFS and FAT repeat the device's number.
        if (number := os.statvfs(folder).f_fsid) not in (0, device):
            return f"{number:016x}"
        return _device_uuid(device) or _server_path(device)
    except OSError:
        return ""


def _macos_uuid(folder: bytes) -> str:
    folder = os.path.realpath(folder)
    while not is_mount(folder):  # only a volume's top is sure to answer
        folder = os.path.dirname(folder)
    answer = ctypes.create_string_buffer(4 + 16)  # a length, then the UUID
    size = ctypes.c_size_t(len(answer))
    failed = ctypes.CDLL(None).getattrlist(folder, _ATTR_VOL_UUID, answer, size, 0)
    return "" if failed or not any(answer.raw[4:]) else answer.raw[4:].hex()


def _device_uuid(device: int) -> str:
    with suppress(OSError), os.scandir(_BY_UUID) as links:
        return next((it.name for it in links if it.stat().st_rdev == device), "")
    return ""


def _server_path(device: int) -> str:
    """Such as host:/photos or //host/photos."""
    sources = (it.source for it in mounts() if it.device == device)
    return next((it for it in sources if ":" in it or it.startswith("//")), "")


def is_shared(folder: bytes) -> bool:
    """Whether it is on a network, or the like. Windows passes a server's events on."""
    if sys.platform == "darwin":
        return not volume_name(folder)
    with suppress(OSError):
        device = os.stat(folder).st_dev
        return any(it.device == device and _SHARED_KINDS.fullmatch(it.kind) for it in mounts())
    return False


def mount_number(folder: bytes) -> bytes:
    """Differs each time that a volume is mounted, from Linux 6.8 on."""
    answer = ctypes.create_string_buffer(_STATX_BYTES)
    if sys.platform == "linux" and (statx := getattr(ctypes.CDLL(None), "statx", None)):
        statx(-1, folder, 0, _STATX_MNT_ID_UNIQUE, answer)
    return answer.raw[_STATX_MNT_ID_AT:][:8]
