import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from patience import PATIENCE_SECONDS
from systems import CACHE_VARIABLES, needs_links, needs_modes, needs_signals

from steerdex.native import cache
from steerdex.query import kernels


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="aims at an x86 model")
def test_kernels_for_a_processor_without_avx512_are_compiled_once_and_give_the_same_hits(
    idx, library
):
    older = os.environ | {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_DISABLE_JIT": "1",  # as under coverage tools
        "NUMBA_CACHE_DIR": str(Path("cache").absolute()),
    }
    assert "Compiling" in idx("add", library / "pictures", env=older).err
    idx("add", library / "pictures", "--index", "native")
    for method in ("auto", "kl"):
        search = ("search", library / "pictures/kind1", "--json", "--top", 30, "--method", method)
        run = idx(*search, env=older)
        assert run.err == ""
        assert run.json == idx(*search, "--index", "native").json

    damaged = next(Path("cache").glob("*query*"))
    damaged.write_bytes(damaged.read_bytes()[:-100])
    again = idx(*search, env=older)
    assert "Compiling" in again.err
    assert again.json == run.json


def test_a_kernel_refuses_an_array_of_the_wrong_type():
    with pytest.raises(TypeError, match="float32"):
        kernels.library.rows_above(np.zeros(1), 1, 0.0, np.zeros(1, np.int64))


def test_a_kernel_refuses_too_many_arguments():
    scores, out = np.zeros(1, np.float32), np.zeros(1, np.int64)
    with pytest.raises(TypeError, match="4 arguments"):
        kernels.library.rows_above(scores, 1, 0.0, out, out)


TINY_LIBRARY = """
from steerdex.native.library import Library
library = Library(__name__, __file__, constants=())
"""
TINY_KERNEL = """
from steerdex.native.compiler import export
@export
def double(number: int) -> int:
    return 2 * number
"""
TINY_PROGRAM = """
import steerdex.native
steerdex.native.KERNEL_PACKAGES = {packages}
from {packages[0]} import library
print("=", library.double(21))
"""


def customised(child_code="pass", parent_code="pass"):
    """An environment with empty caches, in which Python first runs that code."""
    Path("sitecustomize.py").write_text(
        "import atexit, os, sys, time\n"
        f"if 'steerdex.native' in sys.orig_argv:\n    {child_code}\nelse:\n    {parent_code}\n"
    )
    folders = {"PYTHONPATH": "", "NUMBA_CACHE_DIR": "cache"} | dict.fromkeys(
        CACHE_VARIABLES, "home"
    )
    return os.environ | {name: str(Path(it).absolute()) for name, it in folders.items()}


def run_tiny_kernel(environment, packages=("first",), kernel=TINY_KERNEL, program=TINY_PROGRAM):
    for package in packages:
        Path(package).mkdir(exist_ok=True)
        Path(package, "__init__.py").write_text(TINY_LIBRARY)
        Path(package, "doubling.py").write_text(kernel)
    command = [sys.executable, "-c", program.format(packages=packages)]
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=PATIENCE_SECONDS
    )


def cached():
    return sorted(it.name.split("-")[0] for it in Path().rglob("*.kernels"))


def test_what_else_the_compiler_prints_does_no_harm():
    chatty = customised("print('hello', flush=True); print('and'); atexit.register(print, 'bye')")
    first, second = run_tiny_kernel(chatty), run_tiny_kernel(chatty)
    assert first.stdout == second.stdout == "= 42\n"
    assert "Compiling" in first.stderr
    assert second.stderr == ""


def test_all_missing_packages_compile_at_the_same_time():
    # Each child waits for the other's sign, so one after the other would never end.
    meeting = customised(
        "open(sys.orig_argv[-1] + '.started', 'w').close()\n"
        "    while sum(it.endswith('.started') for it in os.listdir()) < 2: time.sleep(0.01)"
    )
    assert run_tiny_kernel(meeting, ("first", "second")).stdout == "= 42\n"
    assert cached() == ["first", "second"]


def test_code_that_does_not_load_is_not_kept():
    renaming = (
        "import llvmlite.binding as llvm; emit = llvm.TargetMachine.emit_object\n"
        "    llvm.TargetMachine.emit_object = lambda *it: emit(*it).replace(b'double', b'triple')"
    )
    assert "KernelError: the compiled kernels lack" in run_tiny_kernel(customised(renaming)).stderr
    assert cached() == []


def test_a_kernel_that_raises_fails_its_call():
    run = run_tiny_kernel(customised(), kernel=TINY_KERNEL.replace("2 * number", "(1, 2)[number]"))
    assert "RuntimeError: the kernel double raised" in run.stderr


def test_a_kernel_that_does_not_compile_shows_its_author_where():
    run = run_tiny_kernel(customised(), kernel=TINY_KERNEL.replace("2 * number", "number.nowhere"))
    assert "KernelError: cannot compile the kernels (TypingError" in run.stderr
    assert "return number.nowhere" in run.stderr


@pytest.mark.parametrize(
    ("child_code", "cause"),
    [
        pytest.param("os.kill(os.getpid(), 9)", "killed by signal 9", marks=needs_signals),
        ("sys.modules['numba'] = None", "cannot compile the kernels (ModuleNotFoundError"),
        ("print('junk', flush=True); os._exit(0)", "gave no answer"),
    ],
)
def test_a_failed_compile_is_one_line_and_leaves_nothing(idx, library, child_code, cause):
    environment, query = customised(child_code), library / "pictures/kind1/0.png"
    for command in (("add", query), ("search", query, "--index", library)):
        notice, problem = idx(*command, env=environment, status=1).err.splitlines()
        assert "Compiling" in notice
        assert cause in problem
    assert cached() == []


def test_a_compile_that_is_tried_again_is_announced_once():
    environment = customised("sys.modules['numba'] = None")
    twice = TINY_PROGRAM.replace(
        "print(", "try:\n    library.load()\nexcept Exception:\n    print("
    )
    run = run_tiny_kernel(environment, program=twice)
    assert "During handling" in run.stderr
    assert run.stderr.count("Compiling") == 1


def test_a_system_that_forbids_executable_memory_is_one_line(idx, library):
    # PR_SET_MDWE, as systemd's MemoryDenyWriteExecute sets it.
    forbid = "import ctypes; assert ctypes.CDLL(None).prctl(65, 1, 0, 0, 0) == 0"
    if subprocess.run([sys.executable, "-c", forbid], capture_output=True).returncode:
        pytest.skip("needs Linux 6.3")
    search = "search", library / "pictures/kind1/0.png", "--index", library
    [problem] = idx(*search, env=customised(parent_code=forbid), status=1).err.splitlines()
    assert "forbids executable memory" in problem


@pytest.fixture
def kept(monkeypatch, tmp_path):
    """The file that some code has been cached in."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    assert cache.write(tmp_path, "name", b"code")
    assert cache.read(tmp_path, "name") == b"code"
    return tmp_path / "__pycache__/name"


@needs_modes
@pytest.mark.parametrize("bit", [0o020, 0o002])
@pytest.mark.parametrize("part", [".", ".."])
def test_a_cache_that_others_can_write_is_passed_over(kept, tmp_path, part, bit):
    path = Path(os.path.normpath(kept / part))
    path.chmod(path.stat().st_mode | bit)
    assert cache.read(tmp_path, "name") is None
    assert cache.write(tmp_path, "name", b"fresh")
    assert cache.read(tmp_path, "name") == b"fresh"


@needs_modes
@pytest.mark.parametrize("part", [".", ".."])
def test_another_users_cache_is_passed_over(kept, tmp_path, part):
    if os.geteuid():
        pytest.skip("only root can give a file away")
    os.chown(os.path.normpath(kept / part), 12345, -1)
    assert cache.read(tmp_path, "name") is None


@needs_links
def test_a_link_in_a_cache_is_not_followed(kept, tmp_path):
    kept.symlink_to(kept.rename(tmp_path / "elsewhere"))
    assert cache.read(tmp_path, "name") is None


@needs_modes
def test_a_sticky_folder_like_tmp_serves_as_a_cache(kept, tmp_path):
    kept.parent.chmod(0o1777)
    assert cache.read(tmp_path, "name") == b"code"


@needs_modes
def test_a_loose_umask_still_makes_a_cache_that_is_used(kept, tmp_path):
    before = os.umask(0)
    try:
        cache.write(tmp_path / "package", "other", b"code")
    finally:
        os.umask(before)
    assert cache.read(tmp_path / "package", "other") == b"code"


def test_kernels_run_even_where_they_cannot_be_kept():
    Path("cache").touch()
    Path("home").touch()
    run = run_tiny_kernel(customised())
    assert run.stdout == "= 42\n"
    assert "cannot be kept" in run.stderr
