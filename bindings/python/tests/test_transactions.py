import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import PATIENCE

import shmgraph


def test_a_block_commits_at_one_instant(g, other, base):
    with g.transaction() as tx:
        room = tx.insert_node("room", "room", size=1)
        room["size"] = 2
        tx.set_edge(room, base, "has")
        tx.bind(base)["speed"] = 1.0
        assert (room.name, room["size"]) == ("room", 2)
        assert "room" not in other
        assert "speed" not in base
    assert other.edge("room", "base", "has").target["speed"] == 1.0


def test_after_the_end_nodes_act_on_the_graph_and_the_transaction_refuses(g, base):
    with g.transaction() as tx:
        inside = tx.node("base")
    inside["speed"] = 1.0
    assert (inside == base, base["speed"]) == (True, 1.0)
    for call in (lambda: tx.insert_node("late", "room"), lambda: tx.bind(base)):
        with pytest.raises((shmgraph.InvalidError, shmgraph.ClosedError)):
            call()


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_writes_nothing(g, error):
    def fail(tx):
        tx.insert_node("room", "room")
        raise error

    with pytest.raises(error), g.transaction() as tx:
        fail(tx)
    with pytest.raises(error):
        g.update(fail)
    assert g.nodes() == []


def test_a_block_that_read_stale_data_writes_nothing(g, base):
    def double(tx):
        count = tx.bind(base)["count"]
        base["count"] = 10
        tx.bind(base)["double"] = 2 * count

    base["count"] = 1
    with pytest.raises(shmgraph.ConflictError), g.transaction() as tx:
        double(tx)
    assert "double" not in base


def test_a_block_that_only_writes_does_not_conflict(g, base):
    base["speed"] = 0.0
    with g.transaction() as tx:
        tx.bind(base)["speed"] = 2.0
        base["speed"] = 1.0
    assert base["speed"] == 2.0


def test_a_transaction_can_change_a_type(g, base):
    base["x"] = 1.0
    with g.transaction() as tx:
        node = tx.bind(base)
        del node["x"]
        node["x"] = "one"
    assert base["x"] == "one"


def test_update_runs_again_on_fresh_data(g, base):
    seen = []

    def double(tx):
        node = tx.bind(base)
        seen.append(node["count"])
        if len(seen) == 1:
            base["count"] = 10
        node["double"] = 2 * seen[-1]
        return len(seen)

    base["count"] = 1
    assert g.update(double) == len(seen)
    assert (seen[0], seen[-1], base["double"]) == (1, 10, 20)


def test_threads_lose_no_increment(g, base):
    def increment(tx):
        tx.bind(base)["count"] += 1

    base["count"] = 0
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(g.update, [increment] * 1000))
    assert base["count"] == 1000


def test_a_write_lets_the_thread_of_an_open_transaction_run(g, base):
    """A write may have to wait for that transaction, which needs the GIL. Here only the write can give it up."""
    opened, resumed, steps = threading.Event(), threading.Event(), []

    def pause(tx):
        opened.set()
        resumed.wait()
        steps.append("ran")

    interval, deadline = sys.getswitchinterval(), time.monotonic() + PATIENCE
    sys.setswitchinterval(10 * PATIENCE)
    try:
        with ThreadPoolExecutor() as threads:
            threads.submit(g.update, pause)
            opened.wait()
            resumed.set()
            while not steps and time.monotonic() < deadline:
                base["speed"] = 1.0
            assert steps
    finally:
        sys.setswitchinterval(interval)


def test_a_coroutine_is_not_a_transaction(g):
    async def later(tx):
        tx.insert_node("room", "room")

    with pytest.raises(TypeError, match="plain function"):
        g.update(later)


def test_a_view_keeps_its_instant_and_cannot_write(g, base):
    base["count"] = 1
    with g.view() as view:
        base["count"] = 2
        g.insert_node("room", "room")
        assert [node["count"] for node in view.nodes()] == [1]
        with pytest.raises(shmgraph.ReadOnlyError):
            view.bind(base)["count"] = 3
