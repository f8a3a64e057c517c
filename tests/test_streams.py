"""Standard streams that are closed or piped, and the shells of Windows."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from systems import needs_byte_names, needs_sh
from writing_support import (
    assert_sound,
    cheap_fit,  # noqa: F401
    command,
    fill,
    indexed,
    paint,
)

from steerdex.cli.wildcards import expand_wildcards


def redirected(redirections, arguments):
    shell = ["sh", "-c", f'"$@" {redirections}', "sh"]
    return subprocess.run([*shell, *arguments], capture_output=True, text=True)


@needs_sh
@pytest.mark.parametrize(
    ("closed", "arguments", "status", "printed"),
    [
        ("<&- >&- 2>&-", "add p", 0, ""),
        (">&-", "list", 0, ""),
        ("2>&-", "update", 0, "1 unchanged"),
        ("2>&-", "add absent", 1, ""),
        ("<&-", "search -", 1, ""),
    ],
)
def test_closed_streams_give_no_traceback(closed, arguments, status, printed):
    fill("p", [0]), Path("p/empty.png").touch()
    index = indexed("p")
    done = redirected(closed, command(*arguments.split()))
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)
    assert printed in done.stdout if printed else not done.stdout
    assert_sound(index)


@needs_sh
def test_no_file_takes_a_closed_streams_number():
    program = """if True:
        from steerdex.cli import main
        main.run = lambda arguments: open("data", "w").fileno()
        main.main()
    """
    assert redirected("<&- >&- 2>&-", [sys.executable, "-c", program]).returncode == 3


def test_the_work_is_done_though_nobody_reads_the_messages():
    fill("p", [0]), Path("p/empty.png").touch()
    indexed("p")
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(command("update"), stdout=subprocess.PIPE, stderr=writing, text=True)
    os.close(writing)
    assert done.returncode == 0 and "1 skipped" in done.stdout


@needs_byte_names
def test_a_pipe_tells_every_name_from_every_other(idx):
    files = [paint(f"p/{name}.png", 0) for name in ("a\tb", r"a\tb", "a\\\tb", r"a\\tb")]
    indexed("p")
    lines = idx("list", "--paths").out.splitlines()
    assert sorted(it.encode().decode("unicode_escape") for it in lines) == sorted(map(str, files))


def test_a_path_without_odd_characters_is_printed_as_it_is(idx):
    path = paint("p/new/t.png", 0)
    indexed("p")
    assert idx("list", "--paths").out.splitlines() == [str(path)]


@pytest.mark.parametrize(
    ("typed", "expanded"),
    [
        (
            "add *.jpg --include *.jpg --crops ?.png",
            "add a.jpg b.jpg --include *.jpg --crops 1.png",
        ),
        ("--index * add --exclude=*.jpg *.gif", "--index * add --exclude=*.jpg *.gif"),
        ("search [1].png [1]*", "search [1].png [1].png"),
        ("nonsense *.jpg", "nonsense a.jpg b.jpg"),
    ],
)
def test_wildcards_are_expanded_in_paths_alone(typed, expanded):
    for name in ("a.jpg", "b.jpg", "1.png", "[1].png"):
        Path(name).touch()
    assert expand_wildcards(typed.split()) == expanded.split()


@pytest.mark.skipif(os.name != "nt", reason="elsewhere the shell does it")
def test_add_expands_wildcards_on_windows(idx):
    fill("p", [0, 1])
    assert idx("add", r"p\*.png", "--json").json[0]["added"] == 2
