import asyncio
import select
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import PATIENCE

import shmgraph
from shmgraph import EventKind


def test_events_tell_what_changed(g, other, base):
    with g.watch() as watcher:
        before = time.monotonic_ns()
        other.node("base")["speed"] = 1.0
        event = watcher.next(PATIENCE)
        assert (event.kind, event.name, event.type, event.attrs) == (EventKind.CHANGED, "base", "robot", ["speed"])
        assert (event.node, event.object, event.edge, event.listed) == (base, base, None, False)
        assert (event.author, event.node["speed"]) == (other.agent_id, 1.0)
        assert before <= event.time_ns <= time.monotonic_ns()

        edge = g.set_edge(base, base, "near")
        event = next(watcher)
        assert (event.kind, event.edge, event.node, event.edge.source_id) == (EventKind.INSERTED, edge, None, base.id)
        g.delete(edge)
        assert "DELETED <Edge 'near'" in repr(next(watcher))


def test_filters(g, other, base):
    base["speed"] = 0.0
    person = g.insert_node("person", "person")
    watchers = {
        "nodes": g.watch(nodes=base),
        "types": g.watch(types="person"),
        "attrs": g.watch(attrs=[shmgraph.Key.float64("speed")], existing=True),
        "not_mine": g.watch(not_mine=True),
    }
    base["heading"] = 1.0
    other.node(person.id)["age"] = 30
    seen = {name: [(event.name, *event.attrs) for event in watcher.poll()] for name, watcher in watchers.items()}
    assert seen == {
        "nodes": [("base", "heading")],
        "types": [("person", "age")],
        "attrs": [("base", "speed")],
        "not_mine": [("person", "age")],
    }


def test_agents_join_and_leave(g):
    with g.watch(agents=True) as watcher:
        with shmgraph.Graph(agent_name="visitor"):
            event = watcher.next(PATIENCE)
            assert (event.kind, event.name, event.object) == (EventKind.JOINED, "visitor", None)
        assert watcher.next(PATIENCE).kind is EventKind.LEFT


@pytest.mark.parametrize("timeout", [-1, 0, 0.12])
def test_next_gives_none_when_the_time_is_up(g, timeout):
    start = time.monotonic()
    assert g.watch().next(timeout) is None
    assert time.monotonic() - start >= timeout


def test_the_descriptor_is_readable_while_events_remain(g, base):
    with g.watch() as watcher:
        assert select.select([watcher], [], [], 0)[0] == []
        base["a"] = 1
        g.insert_node("room", "room")
        for _ in range(2):
            assert select.select([watcher], [], [], PATIENCE)[0] == [watcher]
            assert len(watcher.poll(1)) == 1


def test_other_threads_run_while_one_waits(g, base):
    """With the GIL held by the wait, this thread would get one turn in each slice of 50 ms."""
    with g.watch() as watcher, ThreadPoolExecutor() as threads:
        waiting = threads.submit(watcher.next, PATIENCE)
        start = time.monotonic()
        for _ in range(400):
            time.sleep(0.0001)
        elapsed = time.monotonic() - start
        base["speed"] = 1.0
        assert waiting.result().attrs == ["speed"]
    assert elapsed < 400 * 0.05 / 2


@pytest.mark.parametrize("closed", ["watcher", "graph"])
def test_closing_ends_iteration(other, closed):
    watcher = other.watch()
    threading.Timer(0.05, watcher.close if closed == "watcher" else other.close).start()
    assert list(watcher) == []
    with pytest.raises(shmgraph.ClosedError):
        watcher.poll()


@pytest.mark.parametrize("closed", ["watcher", "graph"])
def test_asyncio_gets_events_until_the_close(other, base, closed):
    async def main():
        async with other.watch() as watcher:
            loop = asyncio.get_running_loop()
            loop.call_later(0.02, lambda: base.update(speed=1.0))
            seen = []
            async for event in watcher:
                seen.append(event.attrs)
                loop.call_later(0.02, watcher.close if closed == "watcher" else other.close)
            return seen

    assert asyncio.run(asyncio.wait_for(main(), PATIENCE)) == [["speed"]]


def test_a_cancelled_wait_loses_nothing(g, base):
    async def main(watcher):
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(anext(watcher), 0.02)
        base["speed"] = 1.0
        return await asyncio.wait_for(anext(watcher), PATIENCE)

    assert asyncio.run(main(g.watch())).attrs == ["speed"]


def test_a_busy_graph_does_not_starve_other_tasks(g, base):
    async def main(watcher):
        neighbour = asyncio.create_task(asyncio.sleep(0))
        for count in range(1000):
            base["count"] = count
            await anext(watcher)
        return neighbour.done()

    assert asyncio.run(main(g.watch()))
