import gc
import shutil
import tempfile
from pathlib import Path

import pytest

import pydsr
import shmgraph


@pytest.fixture(autouse=True)
def graph_dir(monkeypatch):
    """Every test, with the processes that it starts, has graphs of its own."""
    directory = tempfile.mkdtemp(prefix="shmgraph-python-", dir="/dev/shm")
    monkeypatch.setenv("SHMGRAPH_DIR", directory)
    monkeypatch.setenv("SHMGRAPH_DSR_WAIT", "0")
    monkeypatch.delenv("SHMGRAPH_NAME", raising=False)
    yield Path(directory)
    gc.collect()
    shutil.rmtree(directory)


@pytest.fixture
def g():
    with shmgraph.Graph(agent_name="tester") as graph:
        yield graph
        graph.check()


@pytest.fixture
def other(g):
    with shmgraph.Graph(agent_name="other") as graph:
        yield graph


@pytest.fixture
def base(g):
    return g.insert_node("base", "robot")


@pytest.fixture
def room_file():
    """root (1) holds room (2), which holds robot (3) at (1, 2, 3) with angles (pi/2, 0, pi/2), and a lost table (4)."""
    return str(Path(__file__).with_name("room.json"))


@pytest.fixture
def dsr(room_file):
    return pydsr.DSRGraph(0, "first", 11, room_file)


@pytest.fixture
def peer(dsr):
    return pydsr.DSRGraph(0, "second", 12)
