import io
import json
import os
import re
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import urlopen

import numpy as np
import pytest
from patience import PATIENCE_SECONDS
from pictures import collection, resaved, save, texture
from PIL import Image
from serving import (
    HAS_ANY_NAMES,
    STRAY_FOLDER,
    awkward_collection,
    id_of,
    scene_and_its_part,
    serving,
)

from steerdex import Index, SteerdexError, Stored
from steerdex.cli.web import server, uploads


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return awkward_collection(tmp_path_factory.mktemp("api").resolve())


@pytest.fixture
def client(index):
    return server.create_app(index).test_client()


def get(client, call, status=200, **values):
    response = client.get(f"/api/{call}", query_string=values)
    assert response.status_code == status, response.text
    return response.json


def upload(client, data):
    return client.post("/api/uploads", data=data).json["id"]


def test_pages_of_pictures_join_up_to_the_listing(client, index):
    pages = [get(client, "pictures", skip=skip, limit=7) for skip in range(0, 42, 7)]
    paths = [picture["path"] for page in pages for picture in page["pictures"]]
    assert paths == [str(entry.path) for entry in index.list()]
    assert {page["total"] for page in pages} == {len(paths)}


@pytest.mark.parametrize(
    ("values", "options"),
    [
        ({}, {}),
        ({"region": "8,16,96,64"}, {"region": (8, 16, 96, 64)}),
        ({"any_rotation": 1}, {"any_rotation": True}),
        ({"ignore_color": 1}, {"ignore_color": True}),
        ({"one_per_folder": 1}, {"one_per_folder": True}),
        ({"only": "close", "top": 20}, {"only": "close", "top": 20}),
    ],
)
def test_a_search_answers_as_the_library_does(client, index, values, options):
    data = resaved(texture(1, 9), 1, 95)
    hits = get(client, "search", q=upload(client, data), **values)["hits"]
    expected = [(str(it.path), it.distance, it.match) for it in index.search(data, **options)]
    assert [(it["path"], it["distance"], it["match"]) for it in hits] == expected


def test_the_same_thing_comes_with_its_outline(tmp_path):
    index, part = scene_and_its_part(tmp_path)
    client = server.create_app(index).test_client()
    query = upload(client, resaved(part, 1, 95))
    first, *others = get(client, "search", q=query)["hits"]
    assert get(client, "search", q=query, only="same")["hits"] == [first]
    assert (first["match"], [it["outline"] for it in others]) == ("same", [None, None])
    assert np.allclose(first["outline"], [[120, 48], [360, 48], [360, 240], [120, 240]], atol=4)


def test_examples_and_a_folder_steer_as_in_the_library(client, index):
    query, like, unlike = (id_of(index, f"kind{kind}/1.png") for kind in range(3))
    under = index.path.parent / "pictures/kind1"
    hits = get(client, "search", q=query, like=like, unlike=unlike, under=str(under))["hits"]
    expected = index.search(Stored(query), like=Stored(like), unlike=Stored(unlike), under=under)
    assert [(it["id"], it["distance"]) for it in hits] == [(it.id, it.distance) for it in expected]


def test_an_explanation_is_the_comparison_of_the_two_files(client, index):
    first, second = (f"kind{kind}/1.png" for kind in range(2))
    answer = get(client, "explain", q=id_of(index, first), hit=id_of(index, second))
    expected = Index.compare(*(index.path.parent / "pictures" / it for it in (first, second)))
    np.testing.assert_allclose(answer["bands"], expected.bands)


def test_duplicates_name_the_best_the_exact_and_the_near_copy(client):
    [group] = get(client, "duplicates")["groups"]
    kinds = {Path(file["path"]).name: file["kind"] for file in group["files"]}
    assert kinds == {"0.png": "best", "the same.png": "exact", "smaller.jpg": "near"}


def test_an_offline_picture_can_be_seen_and_searched_with(client, index):
    id = id_of(index, "away.png")
    assert get(client, f"pictures/{id}")["files"][0]["offline"]
    assert get(client, "search", q=id, region="0,0,64,64")["hits"]
    for kind in ("thumbnail", "preview"):
        assert Image.open(io.BytesIO(client.get(f"/api/pictures/{id}/{kind}").data)).width == 128


def test_folders_count_all_that_lies_below_them(client, index):
    folders = get(client, "folders")["folders"]
    assert {"pictures", "kind0", "drive"} <= {Path(it["path"]).name for it in folders}
    assert all(it["pictures"] == index.count(it["path"]) for it in folders)
    assert get(client, "folders", containing="KIND")["total"] == 4


@pytest.mark.parametrize("typed", ["CAF\u00c9", "cafe\u0301"])
def test_the_folder_filter_takes_either_spelling_of_an_accent(tmp_path, typed):
    for kind, folder in enumerate(["a caf\u00e9", "b cafe\u0301", "c cafe"]):
        save(f"all/{folder}/0.png", texture(kind))
    (index := Index(tmp_path / ".idx")).add("all")
    folders = get(server.create_app(index).test_client(), "folders", containing=typed)["folders"]
    assert [Path(it["path"]).name[0] for it in folders] == ["a", "b"]


def test_files_say_what_is_there_offline_or_gone(client, index):
    ids = [id_of(index, "kind3/0.png"), id_of(index, "away.png"), "00"]
    answer = client.post("/api/files", json=ids).json
    assert [list(answer[id].values()) for id in ids] == [[False, False], [True], []]
    for body in ({"id": "00"}, [1], ["00"] * 1001):
        assert "list of at most 1000 ids" in client.post("/api/files", json=body).json["error"]


@pytest.mark.skipif(not HAS_ANY_NAMES, reason="the file system takes only UTF-8 names")
def test_a_folder_that_is_not_utf8_keeps_its_bytes(client, index):
    folder = os.fsencode(index.path.parent / "pictures" / STRAY_FOLDER)
    [picture] = get(client, "pictures", under=quote(folder))["pictures"]
    assert os.fsencode(picture["path"]) == folder + b"/\xff.png"


@pytest.mark.parametrize(
    ("call", "status", "word"),
    [
        ("search", 400, "q is missing"),
        ("search?q=ID&top=0", 400, "top"),
        ("search?q=ID&only=best", 400, "only"),
        ("search?q=ID&any_rotation=yes", 400, "any_rotation"),
        ("search?q=ID&region=1,2,3", 400, "region"),
        ("search?q=ID&region=100,100,64,64", 400, "outside"),
        ("search?q=ID&under=elsewhere", 400, "nothing under"),
        ("search?q=ID&like=00", 404, "no picture"),
        ("pictures?under=%00", 400, "under"),
        (f"pictures?skip={10**30}", 400, "skip"),
        ("pictures/ID/preview?side=99999", 400, "side"),
        ("pictures/ID/thumbnail?box=1,2,3,4", 404, "no picture"),
        ("pictures/ID_1,2,3,4", 404, "no picture"),
        (f"pictures/ID_p{10**30}/preview", 404, "no picture"),
        ("pictures/upload-0", 410, "upload it again"),
        ("nothing", 404, "not found"),
    ],
)
def test_a_bad_request_gets_its_reason_as_json(client, index, call, status, word):
    response = client.get("/api/" + call.replace("ID", id_of(index, "kind0/0.png")))
    assert response.status_code == status
    assert word in response.json["error"]


def test_a_path_is_never_taken_for_a_picture(client):
    private = save("private.png", texture(0)).absolute()
    get(client, "search", 404, q=str(private))
    get(client, f"pictures/{private.name}/preview", 404)
    assert client.get("/static/../server.py").status_code == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_are_refused(client, index, headers):
    for path in ("/", "/api/status", f"/api/pictures/{id_of(index, 'away.png')}/thumbnail"):
        assert client.get(path, headers=headers).status_code == 403
    assert client.post("/api/uploads", headers=headers).status_code == 403


def test_every_answer_forbids_embedding_and_foreign_content(client, index):
    for path in ("/", "/nothing", f"/api/pictures/{id_of(index, 'away.png')}/thumbnail"):
        with client.get(path) as response:
            assert response.headers["Cross-Origin-Resource-Policy"] == "same-origin"
            policy = response.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy


def test_an_upload_must_be_a_picture_within_the_limit(client):
    assert client.post("/api/uploads", data=b"words").status_code == 422
    client.application.config["MAX_CONTENT_LENGTH"] //= 1 << 20
    assert client.post("/api/uploads", data=resaved(texture(0))).status_code == 413


def test_the_least_recently_used_upload_expires_and_can_be_revived(client, monkeypatch):
    files = [resaved(texture(0, sample)) for sample in range(3)]
    monkeypatch.setattr(uploads, "MAX_KEPT_BYTES", sum(map(len, files)) - 1)
    first, second = (upload(client, data) for data in files[:2])
    get(client, "search", q=first)
    upload(client, files[2])
    get(client, "search", q=first)
    assert "expired" in get(client, "search", 410, q=second)["error"]
    assert upload(client, files[1]) == second


def test_no_call_changes_a_file(client, index):
    def files():
        return {it: it.stat().st_mtime_ns for it in index.path.parent.rglob("*")}

    before, id = files(), id_of(index, "kind0/0.png")
    values = {"q": upload(client, resaved(texture(0))), "hit": id}
    for rule in client.application.url_map.iter_rules():
        if rule.rule.startswith("/api") and "GET" in rule.methods:
            get(client, rule.rule.removeprefix("/api/").replace("<id>", id), **values)
    assert files() == before


def test_every_call_is_documented(client):
    page = (Path(__file__).parent.parent / "docs/web.md").read_text(encoding="utf-8")
    rules = {it.rule.replace("<id>", "ID") for it in client.application.url_map.iter_rules()}
    assert set(re.findall(r"`(?:GET|POST) (/api/[\w/]+)`", page)) == {
        rule for rule in rules if rule.startswith("/api")
    }


def test_the_server_listens_on_loopback_alone(index):
    listener, address = server.listen(index, 0)
    assert listener.socket.getsockname() == ("127.0.0.1", urlsplit(address).port)
    listener.task_dispatcher.shutdown()
    listener.close()


def test_serve_says_why_it_cannot_start(idx, index):
    assert "no index" in idx("serve", "--port", 0, status=1).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert "--port" in idx("serve", "--index", index.path, "--port", port, status=1).err


def test_a_second_server_cannot_share_the_port_of_the_first(index):
    first, address = server.listen(index, 0)
    with pytest.raises(SteerdexError, match="in use; choose another with --port"):
        server.listen(index, urlsplit(address).port)
    first.task_dispatcher.shutdown()
    first.close()


@pytest.mark.parametrize("arguments", [["--help"], ["search", "query.png"], ["duplicates"]])
def test_other_commands_load_nothing_that_shows_pictures(index, arguments):
    save("query.png", texture(0))
    script = (
        "import sys; from steerdex.cli.main import run; "
        "assert not run(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    )
    command = [sys.executable, "-c", script, "--index", index.path, *arguments]
    loaded = set(subprocess.run(command, capture_output=True, check=True).stderr.decode().split())
    libraries = {"flask", "werkzeug", "waitress", "rich", "textual_image", "matplotlib"}
    assert not loaded & {
        *libraries,
        "steerdex.cli.web",
        "steerdex.cli.visual.cards",
        "PIL.ImageDraw",
    }


def test_eight_clients_get_right_answers_during_an_add(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and cores are scarce
    clients, samples = 8, 4
    collection("old", kinds=clients, samples=samples)
    batches = [f"new{number}" for number in range(2)]
    for number, batch in enumerate(batches):
        for sample in range(30):
            save(f"{batch}/{sample}.png", texture(100 + 10 * number + sample % 10, sample))
    index = Index(tmp_path / ".idx")
    index.add("old")
    # Several adds, so that there are several commits and refits to search across.
    adds = "[steerdex.Index().add(it, jobs=1) for it in sys.argv[1:]]"
    command = [sys.executable, "-c", f"import sys, steerdex; sys.stdin.read(); {adds}", *batches]
    # They start once every client has seen the index as it was.
    all_have_searched = threading.Barrier(clients, lambda: adding.stdin.close())

    def call(path, data=None):
        try:
            with urlopen(f"{address}api/{path}", data) as response:
                return json.load(response)
        except HTTPError as error:
            pytest.fail(error.read().decode())

    def keep_searching(kind):
        id = call("uploads", Path(f"old/kind{kind}/0.png").read_bytes())["id"]
        totals, is_last = set(), False
        while not is_last:
            is_last = adding.poll() is not None
            first, *rest = hits = call(f"search?q={id}&top={samples}")["hits"]
            assert (Path(first["path"]).name, first["match"]) == ("0.png", "copy")
            assert [Path(it["path"]).parent.name for it in hits] == [f"kind{kind}"] * samples
            assert len({it["id"] for it in rest}) == samples - 1
            totals.add(call("pictures?limit=0")["total"])
            if not adding.stdin.closed:
                all_have_searched.wait(timeout=PATIENCE_SECONDS)
        return totals

    with (
        serving(index) as address,
        subprocess.Popen(command, stdin=subprocess.PIPE) as adding,
        ThreadPoolExecutor(clients) as pool,
    ):
        seen = list(pool.map(keep_searching, range(clients)))
    assert adding.returncode == 0
    assert all(len(totals) > 1 and max(totals) == clients * samples + 60 for totals in seen)


def test_duplicates_take_the_folders_and_the_switch_of_the_command(client, index):
    groups = get(client, "duplicates", edited=1)["groups"]
    expected = index.duplicates(edited=True)
    assert [[it["path"] for it in group["files"]] for group in groups] == [
        list(map(str, group.paths)) for group in expected
    ]
    assert all(str(Path(it["path"]).parent).endswith(it["folder"]) for it in groups[0]["files"])
    assert get(client, "duplicates", under=str(index.path.parent / "pictures/kind1"))["total"] == 0
