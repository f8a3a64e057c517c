import sys
import time

import numpy as np
import pytest
from picture_files import exr, scene

from steerdex import Index
from steerdex.native import processes

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs signals")


@pytest.mark.parametrize(
    ("ending", "is_the_file_s_fault"),
    [
        ("SIGKILL", False),
        ("SIGTERM", False),
        ("SIGXCPU", False),
        ("SIGSEGV", True),
        ("SIGABRT", True),
    ],
)
def test_only_a_crash_of_the_decoder_marks_its_file(
    tmp_path, monkeypatch, ending, is_the_file_s_fault
):
    (tmp_path / "a.exr").write_bytes(exr({"RGB": scene() / np.float32(255)}))
    index = Index(tmp_path / ".idx")
    # A fresh file would be read again in any case.
    monkeypatch.setattr(time, "time_ns", lambda now=time.time_ns: now() + 10**10)
    with monkeypatch.context() as patch:
        no_dump = "import resource, signal; resource.setrlimit(resource.RLIMIT_CORE, (0, 0))"
        patch.setattr(processes, "_PROGRAM", f"{no_dump}; signal.raise_signal(signal.{ending})")
        [skipped] = index.add(tmp_path).skipped
    assert ("damaged" in skipped.reason) == is_the_file_s_fault
    assert len(index.update().skipped) == is_the_file_s_fault
    assert len(list(index.list())) == (not is_the_file_s_fault)
