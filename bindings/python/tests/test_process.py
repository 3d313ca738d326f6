"""Ctrl-C, fork and exit, each in a process of its own."""

import signal
import time

import pytest
from support import PATIENCE, eventually, python, run, started

WAITS = {
    "next": "g.watch().next()",
    "for": "list(g.watch())",
    "asyncio": "asyncio.run(asyncio.wait_for(anext(g.watch()), None))",
    "update": "g.update(lambda tx: time.sleep(600))",
    "pydsr": "pydsr.DSRGraph(0, 'early', 5, domain_id=1)",
}


@pytest.mark.parametrize("wait", WAITS.values(), ids=WAITS)
def test_ctrl_c_ends_a_wait(wait, monkeypatch):
    monkeypatch.setenv("SHMGRAPH_DSR_WAIT", "600")
    source = f"""
        import asyncio, signal, sys, time, pydsr, shmgraph
        signal.signal(signal.SIGINT, signal.default_int_handler)
        g = shmgraph.Graph()
        try:
            print("waiting")
            {wait}
        except KeyboardInterrupt:
            sys.exit(42)
    """
    with started(*python(source)) as agent:
        assert agent.stdout.readline() == "waiting\n"
        time.sleep(0.2)
        agent.send_signal(signal.SIGINT)
        assert agent.wait(PATIENCE) == 42


def test_a_forked_child_is_told_to_spawn_and_leaves_its_parent_alone():
    source = """
        import os, sys, pydsr, shmgraph

        def deleted(id: int): ...

        g, dsr = shmgraph.Graph(), pydsr.DSRGraph(0, "parent", 5)
        pydsr.signals.connect(dsr, pydsr.signals.DELETE_NODE, deleted)
        base = g.insert_node("base", "robot", speed=1.0, rgb=bytes(100_000))
        base.own()
        watcher, image, loan, copy = g.watch(), base.view("rgb"), g.borrow("rgb", 100_000), dsr.get_node("base")
        calls = [
            shmgraph.Graph, g.nodes, watcher.next, watcher.fileno, g.view().__enter__, lambda: loan.array,
            lambda: base["speed"], lambda: base.update(speed=2.0), lambda: g.update(print),
            lambda: dsr.get_node("base"), lambda: copy.attrs["rgb"].value, lambda: pydsr.DSRGraph(0, "child", 6),
            lambda: pydsr.signals.connect(dsr, pydsr.signals.DELETE_NODE, deleted),
        ]
        if os.fork() == 0:
            for number, call in enumerate(calls):
                try:
                    print("call", number, "gave", call())
                except shmgraph.ForkedError as error:
                    assert "spawn" in str(error)
            g.close()
            sys.exit(7)
        print(os.waitstatus_to_exitcode(os.wait()[1]), base["speed"], len(g.agents()), image.sum())
    """
    assert run(*python(source)) == "7 1.0 2 0\n"


def test_a_spawned_child_works(tmp_path, base):
    script = tmp_path / "pool.py"
    script.write_text(
        "import multiprocessing, shmgraph\n"
        "def work(speed):\n"
        "    shmgraph.Graph().node('base')['speed'] = speed\n"
        "if __name__ == '__main__':\n"
        "    with multiprocessing.get_context('spawn').Pool(1) as pool:\n"
        "        pool.map(work, [2.0])\n"
    )
    run(python("")[0], script)
    assert base["speed"] == 2.0


def test_a_forked_child_does_not_keep_a_killed_parent_alive(g):
    source = """
        import os, sys, shmgraph
        g = shmgraph.Graph()
        g.insert_node("ghost", "person").own()
        if os.fork() == 0:
            print("forked")
        sys.stdin.read()
    """
    with started(*python(source)) as parent:
        assert parent.stdout.readline() == "forked\n"
        parent.kill()
        eventually(lambda: len(g.agents()) == 1)


def test_exit_with_everything_in_use_is_clean(graph_dir, room_file):
    source = f"""
        import threading, time, pydsr, shmgraph

        class Worker:
            def __init__(self):
                self.dsr = pydsr.DSRGraph(0, "worker", 5, {room_file!r})
                pydsr.signals.connect(self.dsr, pydsr.signals.UPDATE_NODE, self.updated)

            def updated(self, id: int, type: str):
                self.dsr.get_node(id)

            def __del__(self):
                print(self.dsr.delete_node("table"))

        def forever(work):
            while True:
                work()

        Worker()
        g = shmgraph.Graph()
        robot = g.node("robot")
        for work in (g.watch(types="none").next, lambda: g.update(lambda tx: tx.bind(robot).update(n=time.time()))):
            threading.Thread(target=forever, args=[work], daemon=True).start()
        time.sleep(0.1)
    """
    assert run(*python(source)) == "True\n"


def test_a_transient_graph_goes_at_exit(graph_dir):
    source = """
        import threading, shmgraph
        threading.Thread(target=shmgraph.Graph(transient=True).watch().next, daemon=True).start()
    """
    run(*python(source))
    assert list(graph_dir.iterdir()) == []
