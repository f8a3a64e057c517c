"""The docs' commands and recipes are run as they stand."""

import re
import runpy
import shlex
from pathlib import Path

import pytest
from pictures import collection, resaved, save, texture

from steerdex import Index

PROJECT = Path(__file__).parents[1]
DOCS = PROJECT / "docs"
MATERIALS = "guides/materials.md"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def run_python(page):
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    return names


def run_commands(idx, page):
    in_tables = re.findall(r"\| `(idx .*?)` \|", (DOCS / page).read_text("utf-8"))
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    return [idx(*shlex.split(line)[1:]) for line in lines + in_tables]


def test_the_command_reference_is_current():
    script = runpy.run_path(str(PROJECT / "scripts/make_command_reference.py"))
    assert (DOCS / "commands.md").read_text("utf-8") == script["reference"]()


def test_the_python_page_runs_and_names_every_method():
    collection("materials")
    save("swatch.jpg", texture(2, sample=9), quality=95)
    assert run_python("python.md")["hits"][0].path.parent.name == "kind2"
    text = (DOCS / "python.md").read_text("utf-8")
    methods = [it for it in dir(Index) if callable(getattr(Index, it)) and it[0] != "_"]
    assert [name for name in methods if f"{name}(" not in text] == []


@pytest.mark.parametrize(
    "page", [PROJECT / "README.md", *sorted(DOCS.rglob("*.md"))], ids=lambda it: it.name
)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8"))
            assert anchor in [
                re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings
            ]


def test_the_materials_guide(idx):
    for kind, name in enumerate(["wood/Oak_Color", "wood/Oak_Normal", "stone/slate_albedo"]):
        save(f"materials/{name}.png", texture(kind, size=(256, 256)))
    for name, kind in {"photo": 0, "swatch": 0, "good": 0, "bad": 2}.items():
        save(f"{name}.jpg", texture(kind, sample=len(name), size=(300, 260)), quality=95)
    added, *searches = run_commands(idx, MATERIALS)
    assert added.out.startswith("2 added")
    assert len(searches) == 7
    assert all("Oak_Color" in it.out.splitlines()[0] for it in searches)


def test_the_materials_guide_takes_each_librarys_colour_maps_and_no_other_map(idx):
    colour_maps = re.findall(r"`([\w-]+\.(?:jpg|png))`", (DOCS / MATERIALS).read_text("utf-8"))
    others = [
        *("Bricks059.png", "Bricks059_1K-JPG_NormalGL.jpg", "Plaster17_DISP_1K.jpg"),
        *("stone_column_nor_gl_1k.jpg", "old_collar_rough_1k.jpg", "T_vlskbcz_2K_ORM.png"),
        "TexturesCom_Wall_ConcreteBunker3_4x4_B_2K_ao.png",
    ]
    for name in colour_maps + others:
        save(f"materials/{name}", texture(0, size=(32, 32)))
    [report] = idx(*shlex.split(blocks(MATERIALS, "sh")[0])[1:], "--json").json
    assert sorted(it.path.name for it in Index().list()) == sorted(colour_maps)
    assert (report["added"], report["filtered"]) == (10, len(others))


def test_the_aerial_guide(idx):
    for name, kind in {"north": 0, "south": 0, "east": 1}.items():
        save(f"scenes/{name}.tif", texture(kind, sample=ord(name[0]), size=(768, 512)))
    hits = run_commands(idx, "guides/aerial.md")[1].json[0]["hits"]
    names = [Path(it["path"]).name for it in hits]
    assert sorted(names[:11]) == ["north.tif"] * 5 + ["south.tif"] * 6
    assert {tuple(it["box"][2:]) for it in hits} == {(256, 256)}
    assert Path("places.png").exists() and Path("places.geojson").exists()


def test_the_duplicates_guide(idx, monkeypatch):
    kept = collection("home/photos", kinds=2, samples=2)
    Path("home/photos/small.jpg").write_bytes(resaved(texture(0)))
    kept += [save(f"home/photos/{it}/0.png", texture(5, len(it))) for it in ("test", "train")]
    monkeypatch.chdir("home")
    run_commands(idx, "guides/duplicates.md")
    assert Index().count() == len(kept)
    assert [it.name for it in Path("../set-aside/photos").iterdir()] == ["small.jpg"]
    run_python("guides/duplicates.md")
    assert Path("photos/small.jpg").read_bytes() == resaved(texture(0))
    assert not any(Path("../set-aside/photos").iterdir())


def test_the_defects_guide(idx):
    for folder in ("sorted", "unsorted"):
        collection(folder, kinds=3, samples=8, grey=True)
    for sample in range(10):
        save(f"good/{sample}.png", texture(1, sample + 20, grey=True))
    spotted = texture(1, sample=40, grey=True)
    spotted[30:38, 90:98] //= 3
    save("incoming/0001.png", spotted)
    save("incoming/0002.png", texture(1, sample=41, grey=True))
    table = run_commands(idx, "guides/defects.md")[1].out
    assert [row.split(",")[2] for row in table.splitlines()] == ["unusual", "true", "false"]
    assert sorted(it.name for it in Path("heat").iterdir()) == ["0001-heat.png", "0002-heat.png"]
    x, y, width, height = run_python("guides/defects.md")["verdict"].box
    assert x < 94 < x + width
    assert y < 34 < y + height
