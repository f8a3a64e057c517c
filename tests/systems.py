"""Where systems differ. The marks are for tests of things that Windows does not have."""

import os

import pytest

CACHE_VARIABLES = ("XDG_CACHE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA")  # move the user's cache


def not_on_windows(reason):
    return pytest.mark.skipif(os.name == "nt", reason=f"Windows {reason}")


needs_byte_names = not_on_windows("allows no stray bytes or control characters in a name")
needs_ctime = not_on_windows("keeps no time of a file's last change that programs cannot set")
needs_fork = not_on_windows("has no fork")
needs_inodes = not_on_windows("lists no inodes")
needs_limits = not_on_windows("has no ulimit")
needs_links = not_on_windows("lets only privileged users make symbolic links")
needs_modes = not_on_windows("has no permission bits")
needs_pipe_files = not_on_windows("has no pipes among its files")
needs_sh = not_on_windows("has no POSIX shell")
needs_signals = not_on_windows("cannot send a process signals")
