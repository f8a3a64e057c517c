import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from pictures import collection, save, texture
from systems import needs_byte_names, needs_sh
from terminals import shown_by

import steerdex
from steerdex.cli import main
from steerdex.cli.app import COMMANDS
from steerdex.cli.output.formatting import shell_words

EVERY_COMMAND = [name for names in COMMANDS.values() for name in names]


@pytest.fixture
def query(library, monkeypatch):
    monkeypatch.setenv("IDX_INDEX", str(library / ".idx"))
    return save("query.png", texture(2, sample=50)).absolute()


@pytest.mark.parametrize("folder", ["my images", "a&b"])
def test_a_first_add_ends_with_a_search_that_works_from_any_folder(idx, tmp_path, folder):
    collection(folder, kinds=2, samples=2)
    first = idx("add", folder, "--json")
    assert {
        "added": 4,
        "updated": 0,
        "moved": 0,
        "unchanged": 0,
        "missing": 0,
        "skipped": [],
    }.items() <= first.json[0].items()
    assert str(tmp_path / ".idx") in first.err
    typed = first.err.splitlines()[-1].replace("Try: idx", f'"{sys.executable}" -m steerdex.cli', 1)
    assert (
        b"kind0" in subprocess.check_output(typed, shell=True, cwd=tmp_path.anchor).splitlines()[0]
    )
    assert idx("add", folder).err == ""


@pytest.mark.parametrize("name", ["%PATH%", "$(exit)", "a`n", "!x!", "a\u201d;b"])
def test_no_command_is_offered_that_a_shell_of_windows_would_read_into(monkeypatch, name):
    monkeypatch.setattr(sys, "platform", "win32")
    assert shell_words(["C:\\a&b c", "--index"]) == '"C:\\a&b c" --index'
    assert shell_words(["--index", name]) is None


def test_the_index_is_the_option_else_the_variable_else_the_nearest_above(idx, tmp_path):
    def found(*arguments, **variables):
        run = idx(*arguments, "--json", cwd="deep/down", env=os.environ | variables)
        return Path(run.json[0]["path"]).name

    os.makedirs("deep/down")
    for name in (".idx", "named", "given"):
        steerdex.Index.init(name)
    assert found("status") == ".idx"
    assert found("status", IDX_INDEX=str(tmp_path / "named")) == "named"
    assert found("status", "--index", "../../given", IDX_INDEX="named") == "given"
    assert found("--index", "../../given", "status") == "given"


def test_search_prints_one_json_line_per_query(idx, query, library):
    lines = idx("search", query.name, library / "pictures/kind5", "--json", "--top", 3).json
    assert [line["query"] for line in lines[:2]] == [
        str(query),
        str(library / "pictures/kind5/0.png"),
    ]
    assert [len(line["hits"]) for line in lines] == [3] * 7
    hit = lines[0]["hits"][0]
    assert " ".join(hit) == "path distance match divergence box offline outline page map_box"
    assert Path(hit["path"]).parent == library / "pictures/kind2"
    assert (hit["match"], hit["box"], hit["offline"]) == ("close", None, False)


def test_a_query_can_come_from_standard_input(idx, query):
    assert idx("search", "-", input=query.read_bytes()).out == idx("search", query).out


def test_paths_can_be_printed_alone(idx, query):
    paths = [hit["path"] for hit in idx("search", query, "--json").json[0]["hits"]]
    assert idx("search", query, "--paths").out.splitlines() == paths
    assert idx("search", query, "-0").out.split("\0") == [*paths, ""]


def test_one_bad_query_fails_the_run_but_not_the_others(idx, query):
    run = idx("search", "absent.png", query, "--json", status=1)
    assert [line["query"] for line in run.json] == [str(query)]
    assert "absent.png" in run.err


def test_compare_needs_no_index_and_its_bands_sum_to_its_total(idx):
    a, b = (save(f"{kind}.png", texture(kind)) for kind in range(2))
    [report] = idx("compare", a, b, "--json", "--levels", 3, "--fraction", "1/32").json
    assert len(report["bands"]) == 3 * 3 * 4
    assert sum(it["divergence"] for it in report["bands"]) == pytest.approx(report["divergence"])
    assert idx("compare", a, a).out.startswith("divergence 0.000")


@pytest.mark.parametrize(
    ("arguments", "status", "named"),
    [
        ("search query.png --index nowhere", 1, "idx add"),
        ("search absent.png", 1, "absent.png"),
        ("search notes.txt", 1, "not a picture"),
        ("search query.png --top many", 2, "--top"),
        ("search query.png --top 0", 2, "at least 1"),
        ("search query.png --region 1,2,3", 2, "X,Y,W,H"),
        ("search query.png --region 100,100,64,64", 1, "128 x 128"),
        ("search query.png --colour", 2, "--help"),
        ("init --index new --levels 9", 2, "levels"),
        ("init --index new --fraction half", 2, "1/32"),
        ("add absent --index new", 1, "absent"),
        ("compare query.png notes.txt", 1, "notes.txt"),
        ("find", 2, "--help"),
        ("search", 2, "'QUERY...'; see `idx search --help`"),
        ("search query.png --only all", 2, "'--only': 'all' is not one of 'close', 'same', 'copy'"),
        ("search query.png --json -0", 2, "see `idx search --help`"),
        ("serve --port 70000", 2, "70000 is not in the range"),
    ],
)
def test_bad_input_gets_one_line(idx, query, arguments, status, named):
    Path("notes.txt").write_text("no picture")
    run = idx(*arguments.split(), status=status)
    [line] = run.err.splitlines()
    assert named in line
    assert run.out == ""
    assert not Path("new").exists()


@pytest.mark.parametrize("command", EVERY_COMMAND)
def test_each_help_has_an_example(capsys, command):
    assert main.run([command, "--help"]) == 0
    text = capsys.readouterr().out
    assert f"Example: idx {command}" in text
    assert ("The papers' options" in text) == (command in ("init", "search", "compare", "eval"))


def test_version_and_completion(idx):
    assert idx("--version").out.split() == ["steerdex", steerdex.__version__]
    assert "_IDX_COMPLETE" in idx("--completion", "zsh").out
    words = {"_IDX_COMPLETE": "complete_bash", "COMP_WORDS": "idx search --any", "COMP_CWORD": "2"}
    assert "--any-rotation" in idx(env=os.environ | words).out


@needs_sh
@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("se", ["search", "serve"]),
        ("search --only c", ["close", "copy"]),
        ("--version dup", ["duplicates"]),
        ("add my", []),  # so that bash offers file names
    ],
)
def test_the_completion_script_works_in_bash(idx, typed, offered):
    program = Path("idx")
    program.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -m steerdex.cli "$@"')
    program.chmod(0o700)
    script = f"""{idx("--completion", "bash").out}
        COMP_WORDS=(idx {typed}) COMP_CWORD={len(typed.split())}
        _idx_completion ./idx; echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True).split() == offered


def test_no_arguments_is_wrong_usage_and_gets_the_help(idx):
    assert idx(status=2).err == idx("--help").out


@needs_byte_names
def test_a_name_that_is_not_utf8_passes_through_the_parser(idx):
    name = os.fsdecode(b"caf\xe9.png")
    assert r"caf\xe9.png" in idx("add", name, status=1).err


def test_a_closed_pipe_is_met_with_silence(query):
    reading, writing = os.pipe()
    os.close(reading)
    for arguments in (["list"], ["search", query, "--top", "70", "--json"], ["--help"]):
        command = [sys.executable, "-m", "steerdex.cli", *arguments]
        assert subprocess.run(command, stdout=writing, stderr=subprocess.PIPE).stderr == b""
    os.close(writing)


def on_a_terminal(*arguments, **variables):
    return shown_by([sys.executable, "-m", "steerdex.cli", *map(str, arguments)], variables)


def test_a_terminal_gets_an_aligned_table_in_colour_unless_asked_not_to(idx, query):
    assert "\x1b[" in on_a_terminal("search", query)
    header, *rows = on_a_terminal("search", query, NO_COLOR="1").splitlines()
    assert "\x1b" not in "".join(rows)
    assert {row.index("/") for row in rows} == {header.index("path")}
    assert "\x1b" not in idx("search", query).out


@needs_byte_names
def test_a_terminal_gets_a_progress_bar_and_no_control_characters_from_names():
    save("all/\x1b[2Jwipe\n.png", texture(0))
    assert "file/s" in on_a_terminal("add", "all")
    assert r"\x1b[2Jwipe\n.png" in on_a_terminal("list", NO_COLOR="1")


def test_a_search_imports_none_of_the_heavy_libraries(idx, query):
    imports = idx("search", query, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).err
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "llvmlite" in loaded
    heavy = {"numba", "sqlalchemy", "alembic", "h5py", "scipy", "matplotlib", "flask", "rich"}
    heavy |= {"pydantic"}
    assert not loaded & heavy
