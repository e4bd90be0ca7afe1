import os
import signal
import time

import pytest

from suremed.files.isolation import Isolated


@pytest.fixture
def children():
    return Isolated(memory_bytes=2**30)


@pytest.mark.parametrize("call", [(os.abort,), (bytearray, 2**40)], ids=["abort", "memory"])
def test_a_parser_that_fails_costs_only_its_own_file(children, call):
    assert children.call(abs, -1) == 1
    with pytest.raises(ValueError):
        children.call(*call)
    assert children.call(abs, -2) == 2


def test_a_parser_that_hangs_is_stopped(children, monkeypatch):
    monkeypatch.setattr("suremed.files.isolation.HANG_SECONDS", 0.01)
    with pytest.raises(ValueError, match="hung"):
        children.call(time.sleep, 1000)


def test_a_child_is_kept_and_one_that_died_while_idle_is_replaced(children):
    first = children.call(os.getpid)
    assert children.call(os.getpid) == first != os.getpid()
    os.kill(first, signal.SIGKILL)
    assert children.call(os.getpid) != first
