import re
import sys

import pytest
from patience import PATIENCE_SECONDS
from pictures import save, texture
from serving import scene_and_its_part
from systems import needs_byte_names
from terminals import shown_by

TRUE_COLOR = re.compile(r"\x1b\[38;2;(\d+);(\d+);(\d+);48;2;[\d;]+m▀")
# What a terminal is asked, and what one that has graphics answers.
CELL_SIZE = {b"\x1b[16t": b"\x1b[6;20;10t"}
SIXEL = CELL_SIZE | {b"\x1b[c": b"\x1b[?62;4c"}
KITTY = CELL_SIZE | {b"\x1b[c": b"\x1b[?62c", b"a=q": b"\x1b_Gi=1;OK\x1b\\"}
# textual-image gives a terminal a tenth of a second to answer, which a busy machine can miss.
PATIENT_COMMAND = f"""
import select
from steerdex.cli.main import main
select.select = lambda *given, real=select.select: real(*given[:3], {PATIENCE_SECONDS})
main()
"""


@pytest.fixture
def on_a_terminal(library):
    """Runs `search --preview` on a pseudo-terminal, and returns all that it shows."""

    def run(*arguments, answers=None, columns=80, stdin=None, **variables):
        program = ["-c", PATIENT_COMMAND] if answers else ["-m", "steerdex.cli"]
        search = ["search", "--preview", "--top=5", f"--index={library}", *arguments]
        variables = {"COLORTERM": "truecolor", "PYTHONUTF8": "1"} | variables
        return shown_by([sys.executable, *program, *search], variables, columns, answers, stdin)

    save("query.png", texture(0, 9))
    return run


def test_a_plain_terminal_gets_half_blocks_in_the_pictures_colours(on_a_terminal):
    shown = on_a_terminal("query.png", columns=60)
    first_row = [list(map(int, it)) for it in TRUE_COLOR.findall(shown)[:16]]
    mean = [sum(channel) / len(first_row) for channel in zip(*first_row, strict=True)]
    assert mean == pytest.approx(texture(0, 9).mean(axis=(0, 1)), abs=15)
    assert {line.count("▀") for line in shown.splitlines()} == {0, 52}
    assert "5 close" in shown and "distance" in shown


@pytest.mark.parametrize(("answers", "start"), [(SIXEL, "\x1bP"), (KITTY, "\x1b_Ga=p")])
def test_a_terminal_with_graphics_gets_them(on_a_terminal, answers, start):
    shown = on_a_terminal("query.png", answers=answers)
    assert start in shown and "▀" not in shown


@needs_byte_names
def test_no_color_gets_shades_and_names_stay_text(on_a_terminal):
    shown = on_a_terminal(save("[red]\x07.png", texture(0, 9)), NO_COLOR="1")
    assert re.search("[░▒▓█]", shown) and not re.search(r"\x1b\[[34]8;", shown)
    assert "[red]\\x07.png" in shown and "\x07" not in shown


def test_the_same_thing_is_named_in_colour(on_a_terminal, tmp_path):
    index, part = scene_and_its_part(tmp_path)
    shown = on_a_terminal(save("part.png", part), "--top=1", f"--index={index.path}")
    assert "1 same" in shown and "\x1b[35msame" in shown


def test_a_query_on_standard_input_is_shown_too(on_a_terminal):
    with open("query.png", "rb") as query:
        assert "▀" in on_a_terminal("-", stdin=query)


def test_a_terminal_without_a_size_still_gets_the_table(on_a_terminal):
    assert "distance" in on_a_terminal("query.png", columns=0)


@pytest.mark.parametrize("option", ["--json", "--paths"])
def test_output_for_programs_has_no_pictures_even_on_a_terminal(on_a_terminal, option):
    shown = on_a_terminal("query.png", option)
    assert "▀" not in shown and "No pictures" in shown


def test_a_pipe_gets_the_same_lines_as_without_it(idx, library):
    arguments = "search", save("query.png", texture(0, 9)), "--index", library
    with_preview = idx(*arguments, "--preview")
    assert with_preview.out == idx(*arguments).out and "No pictures" in with_preview.err
