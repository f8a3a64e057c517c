"""Whatever happens to the folders, the index agrees with a simple model of them."""

import io
import os
import shutil
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import xxhash
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)
from pictures import texture
from PIL import Image
from writing_support import assert_sound, cheap_fit, hits  # noqa: F401

from steerdex import Index

DRIVES = ("left", "right")
NAMES = ("a.png", "b.png", "sub/a.png", "sub/deep/c.png")
places = st.tuples(st.sampled_from(DRIVES), st.sampled_from(NAMES))
kinds = st.integers(0, 5)


@cache
def picture(kind):
    file = io.BytesIO()
    Image.fromarray(texture(kind, size=(32, 32))).save(file, "PNG")
    return file.getvalue()


class Collection(RuleBasedStateMachine):
    """`on_disk` and `listed` give the kind of picture at each (drive, name)."""

    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp(dir=".")).resolve()
        self.index = Index(self.home / ".idx")
        self.on_disk, self.listed, self.unplugged = {}, {}, set()

    def path(self, place):
        drive, name = place
        return self.home / (f"{drive}-away" if drive in self.unplugged else drive) / name

    def vacant(self, place):
        self.path(place).parent.mkdir(parents=True, exist_ok=True)
        return self.path(place)

    def pick(self, number):
        return sorted(self.on_disk)[number % len(self.on_disk)]

    @initialize()
    def begin(self):
        for kind, drive in enumerate(DRIVES):
            self.paint((drive, NAMES[0]), kind), self.paint((drive, NAMES[2]), 2 + kind)
        self.scan(DRIVES, self.index.add([self.home / drive for drive in DRIVES]))

    @rule(place=places, kind=kinds)
    def paint(self, place, kind):
        self.vacant(place).write_bytes(picture(kind))
        self.on_disk[place] = kind

    @precondition(lambda self: self.on_disk)
    @rule(number=st.integers(0, 7), kind=kinds)
    def edit(self, number, kind):
        self.paint(self.pick(number), kind)

    @precondition(lambda self: self.on_disk)
    @rule(number=st.integers(0, 7), to=places, keep=st.booleans())
    def move_or_copy(self, number, to, keep):
        if (source := self.pick(number)) != to:
            (shutil.copy if keep else os.replace)(self.path(source), self.vacant(to))
            self.on_disk[to] = self.on_disk[source] if keep else self.on_disk.pop(source)

    @precondition(lambda self: self.on_disk)
    @rule(number=st.integers(0, 7))
    def delete(self, number):
        self.path(place := self.pick(number)).unlink()
        del self.on_disk[place]

    @rule(drive=st.sampled_from(DRIVES))
    def unplug_or_plug_in(self, drive):
        before = self.path((drive, ""))
        self.unplugged ^= {drive}
        before.rename(self.path((drive, "")))

    @rule(drive=st.sampled_from(DRIVES))
    def add(self, drive):
        self.scan([drive], self.index.add(self.home / drive))

    @rule()
    def update(self):
        self.scan(DRIVES, self.index.update())

    @rule()
    def compact(self):
        self.index.compact()
        assert self.index.status().records == len(set(self.listed.values()))
        self.agree()

    def scan(self, drives, report):
        # A drive with no picture on it looks like an empty mount point.
        online = {drive for drive, _ in self.on_disk if drive in drives} - self.unplugged
        old = {place: kind for place, kind in self.listed.items() if place[0] in online}
        new = {place: kind for place, kind in self.on_disk.items() if place[0] in online}
        came = Counter(new[place] for place in new.keys() - old.keys())
        left = Counter(old[place] for place in old.keys() - new.keys())
        same = [old[place] == new[place] for place in old.keys() & new.keys()]
        assert (report.added, report.missing) == ((came - left).total(), (left - came).total())
        assert (report.unchanged, report.updated) == (same.count(True), same.count(False))
        assert report.moved == (came & left).total()
        self.listed = {place: kind for place, kind in self.listed.items() if place not in old} | new
        self.agree()

    def agree(self):
        expected = {
            self.home.joinpath(*place): xxhash.xxh3_128_hexdigest(picture(kind))
            for place, kind in self.listed.items()
        }
        assert {entry.path: entry.id for entry in self.index.list()} == expected
        found = {hit.path: (hit.id, hit.offline) for hit in hits(self.index, [0])[0]}
        assert found == {path: (id, not path.exists()) for path, id in expected.items()}
        assert_sound(self.index)

    def teardown(self):
        shutil.rmtree(self.home, ignore_errors=True)


def test_the_index_agrees_with_a_model_of_the_folders():
    effort = settings(
        max_examples=15, stateful_step_count=25, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(Collection, settings=effort)
