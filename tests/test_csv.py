"""What --csv prints opens in a spreadsheet, and holds no formula."""

import csv
import io
import os
import re
from pathlib import Path

import pytest
from pictures import save, texture

from steerdex import Index
from steerdex.cli.output import spreadsheet


def table_of(run):
    data = os.fsencode(run.out)
    assert data.startswith(b"\xef\xbb\xbf")
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def test_list_and_duplicates_keep_every_name_whatever_the_locale(idx):
    paths = [save(f"pictures/{it}.png", texture(0)).resolve() for it in ("café, 木", "it's")]
    Index().add("pictures")
    old_code_page = os.environ | {"PYTHONIOENCODING": "cp1252"}
    rows = table_of(idx("list", "--csv", env=old_code_page))
    assert [(Path(it["path"]), it["width"]) for it in rows] == [(it, "128") for it in paths]
    rows = table_of(idx("duplicates", "--csv"))
    assert sorted(Path(it["path"]) for it in rows) == paths
    assert [(it["group"], it["kind"], it["offline"]) for it in rows] == [
        ("1", "best", "false"),
        ("1", "exact", "false"),
    ]
    assert "--json" in idx("list", "--csv", "--json", status=2).err


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_no_text_starts_a_formula_under_any_separator(capsysbinary, separator):
    texts = ["=1+1", "+1", "-1+1", "@SUM(1)", " =1", "\t=1", "\r=1", "a;=1;", 'a;"=1', "a,\n=1"]
    spreadsheet.write(["number", "text"], [(1, it) for it in texts])
    printed = capsysbinary.readouterr().out.decode("utf-8-sig")
    rows = csv.reader(io.StringIO(printed, newline=""), delimiter=separator)
    assert [cell for row in rows for cell in row if re.match(r"\s*[-+=@]", cell)] == []


def test_numbers_and_plain_text_stay_as_they_are_and_stray_bytes_are_spelled_out(capsysbinary):
    spreadsheet.write(list("abcde"), [(-1.5, None, True, 'a-b="c"', "\udcff")])
    printed = capsysbinary.readouterr().out
    assert printed == b'\xef\xbb\xbfa,b,c,d,e\r\n-1.5,,true,"a-b=""c""",\\xff\r\n'
