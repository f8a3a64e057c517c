"""What holds for every kernel, now and later."""

import ast
import importlib.util
import re
from pathlib import Path

import numpy as np
import pytest
from kernel_checks import exported, guarding

from steerdex import native
from steerdex.native import library as loader
from steerdex.native.library import libraries
from steerdex.query.kernels import library as query_kernels


def test_every_kernel_has_a_test_against_a_reference():
    tests = "".join(file.read_text("utf-8") for file in Path(__file__).parent.glob("test_*.py"))
    marks = re.findall(r"^@pytest\.mark\.kernel\(([^)]*)\)", tests, re.MULTILINE)
    checked = set(re.findall(r"\w+", " ".join(marks)))
    assert sorted(name for it in libraries() for name in exported(it)) == sorted(checked)


def test_every_package_of_kernels_is_listed():
    root = Path(native.__file__).parents[1]
    layers = [it.parent for it in root.glob("*/__init__.py")]
    files = [file for layer in layers for file in layer.rglob("*.py")]
    exporting = {it for it in files if re.search("^@export$", it.read_text("utf-8"), re.MULTILINE)}
    assert exporting
    assert exporting <= {file for it in libraries() for file in it.sources()}


@pytest.mark.parametrize("library", libraries(), ids=native.KERNEL_PACKAGES)
def test_a_change_to_anything_that_kernels_import_compiles_them_again(library):
    sources = library.sources()
    kernels = [it for it in sources if it.parent == sources[0].parent and it.stem != "__init__"]
    for node in (node for file in kernels for node in ast.walk(ast.parse(file.read_text("utf-8")))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("steerdex"):
            assert Path(importlib.util.find_spec(node.module).origin) in sources


def scan_four_rows(out):
    rows = np.ones((4, 128), np.int8)
    segments = np.array([rows.ctypes.data]), np.array([0, 4])
    query_kernels.scan(*segments, 0, 4, 128, rows, 1, out)


def test_the_guards_notice_a_write_past_an_array(monkeypatch):
    with guarding(monkeypatch, libraries()):
        scan_four_rows(np.zeros(4, np.float32))
        with pytest.raises(AssertionError, match="scan wrote outside argument 7"):
            scan_four_rows(np.zeros(3, np.float32))


def test_the_guards_notice_scratch_that_is_too_small(monkeypatch):
    tree, out = np.zeros(3 * 96, np.int8), np.zeros(48, np.float32)
    with pytest.raises(AssertionError, match="wrote outside"), guarding(monkeypatch, libraries()):
        exact = loader.scratch
        with monkeypatch.context() as patch:
            patch.setattr(loader, "scratch", lambda count, purpose: exact(count - 1, purpose))
            query_kernels.tree_distances(tree, tree, tree, 48, 1.0, 1, out)
