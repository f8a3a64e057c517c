import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from patience import PATIENCE_SECONDS
from picture_files import distance, pixels, saved, scene
from PIL import Image
from systems import needs_fork

from steerdex.indexer.decoding import Budget, decode, in_memory, picture
from steerdex.store.errors import PictureError


def finishes(work):
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(PATIENCE_SECONDS)
    return not thread.is_alive()


def test_holders_stay_within_the_capacity_and_a_larger_one_runs_alone():
    budget, holders, seen = Budget(10), [], []

    def hold(amount):
        with budget.hold(amount):
            holders.append(amount)
            time.sleep(0.001)
            seen.append(list(holders))
            holders.remove(amount)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(hold, [3, 4, 25, 1, 7, 2] * 10))
    assert all(sum(amounts) <= 10 or amounts == [25] for amounts in seen)


def test_holders_that_fit_run_together():
    budget, meeting = Budget(10), threading.Barrier(2, timeout=PATIENCE_SECONDS)

    def hold(amount):
        with budget.hold(amount):
            meeting.wait()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(hold, [4, 6]))


@pytest.fixture
def room_for_one(monkeypatch):
    monkeypatch.setattr(picture, "_pixel_budget", Budget(1))


def test_a_picture_holds_its_share_until_its_block_ends(room_for_one):
    open_now, counts = [], []

    def work(data):
        with decode(data):
            open_now.append(data)
            time.sleep(0.001)
            counts.append(len(open_now))
            open_now.pop()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [saved(scene(), "JPEG")] * 20))
    assert counts == [1] * 20


def test_a_failed_decode_gives_its_share_back(room_for_one):
    with pytest.raises(PictureError):
        pixels(saved(scene(), "JPEG")[:-50])
    assert finishes(lambda: pixels(scene()))


def test_one_thread_may_hold_two_pictures(room_for_one):
    def nest():
        with decode(scene()):
            assert distance(scene(), scene()) == 0

    assert finishes(nest)


@needs_fork
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_does_not_wait_for_what_its_parent_held():
    with picture._pixel_budget.hold(picture.PIXEL_MEMORY), in_memory.file_access:
        if not (child := os.fork()):
            os._exit(not finishes(lambda: pixels(Image.fromarray(scene()))))
    assert os.waitpid(child, 0)[1] == 0
