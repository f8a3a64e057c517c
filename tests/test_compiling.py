import os
import platform
from pathlib import Path

import numpy as np
import pytest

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
    rows, out = np.zeros((1, 128), np.int8), np.zeros(1)
    with pytest.raises(TypeError, match="float32"):
        kernels.library.scan(rows, 1, 128, rows, 1, out)
