"""signals.connect."""

import functools
import queue
import threading

import pytest
from support import PATIENCE, python, run

from pydsr import Attribute, Edge, Node, signals


class Listener:
    def __init__(self):
        self.calls = queue.SimpleQueue()

    def take(self, count):
        return [self.calls.get(timeout=PATIENCE) for _ in range(count)]

    def update_node(self, id: int, type: str):
        self.calls.put(("node", id, type))

    def update_node_attr(self, id: int, names: [str]):
        self.calls.put(("node attrs", id, names))

    def update_edge(self, fr: int, to: int, type: str):
        self.calls.put(("edge", fr, to, type))

    def update_edge_attr(self, fr: int, to: int, type: str, names: [str]):
        self.calls.put(("edge attrs", fr, to, type, names))

    def delete_edge(self, fr: int, to: int, type: str):
        self.calls.put(("edge gone", fr, to, type))

    def delete_node(self, id: int):
        self.calls.put(("node gone", id))

    def delete_node_obj(self, node: Node):
        self.calls.put((node.name, node.attrs["color"].value))

    def delete_edge_obj(self, edge: Edge):
        self.calls.put((edge.origin, edge.destination, edge.attrs["rt_translation"].value.tolist()))

    def connect(self, graph, kinds):
        for kind in kinds:
            assert signals.connect(graph, kind, getattr(self, kind.name.lower())) is None
        return self


def recolor(graph, color):
    robot = graph.get_node("robot")
    robot.attrs["color"].value = color
    graph.update_node(robot)


def test_kinds_are_numbered_from_zero():
    names = "UPDATE_NODE UPDATE_NODE_ATTR UPDATE_EDGE UPDATE_EDGE_ATTR DELETE_EDGE DELETE_NODE"
    for number, name in enumerate([*names.split(), "DELETE_NODE_OBJ", "DELETE_EDGE_OBJ"]):
        assert getattr(signals, name) is getattr(signals.signal_type, name)
        assert int(getattr(signals, name)) == number


@pytest.mark.parametrize("writer", ["dsr", "peer"])
def test_each_change_gives_its_signals_in_order(dsr, request, writer):
    graph = request.getfixturevalue(writer)
    listener = Listener().connect(dsr, list(signals.signal_type)[:6])
    recolor(graph, "blue")
    assert listener.take(2) == [("node", 3, "robot"), ("node attrs", 3, ["color"])]

    person = graph.insert_node(Node(1, "person"))
    edge = Edge(3, person, "has", 1)
    edge.attrs["color"] = Attribute("red")
    graph.insert_or_assign_edge(edge)
    key = (person, 3, "has")
    assert listener.take(3) == [("node", person, "person"), ("edge", *key), ("edge attrs", *key, ["color"])]

    graph.delete_node(person)
    assert listener.take(2) == [("node gone", person), ("edge gone", *key)]


def test_deleted_objects(dsr, peer):
    peer.delete_edge(2, 3, "has")
    listener = Listener().connect(dsr, [signals.DELETE_NODE_OBJ, signals.DELETE_EDGE_OBJ])
    peer.delete_node("robot")
    assert listener.take(2) == [("robot", "red"), (2, 3, [1, 2, 3])]


def test_a_callback_may_use_the_graph_and_fail(dsr, monkeypatch):
    failures = queue.SimpleQueue()
    monkeypatch.setattr(threading, "excepthook", lambda failure: failures.put(str(failure.exc_value)))

    def fail(id: int, type: str):
        raise ValueError(dsr.get_node(id).attrs["color"].value)

    signals.connect(dsr, signals.UPDATE_NODE, fail)
    listener = Listener().connect(dsr, [signals.UPDATE_NODE])
    for color in ("blue", "green"):
        recolor(dsr, color)
        assert (failures.get(timeout=PATIENCE), listener.take(1)) == (color, [("node", 3, "robot")])
    dsr = None


def test_other_spellings_of_the_annotations(dsr):
    calls = queue.SimpleQueue()

    def modern(id: int, names: list[str]) -> None:
        calls.put(names)

    def postponed(tag, id: "int", names: "[str]"):
        calls.put(tag)

    signals.connect(dsr, signals.UPDATE_NODE_ATTR, modern)
    signals.connect(dsr, signals.UPDATE_NODE_ATTR, functools.partial(postponed, "tag"))
    recolor(dsr, "blue")
    assert [calls.get(timeout=PATIENCE) for _ in range(2)] == [["color"], "tag"]


def test_bad_callbacks(dsr):
    def misannotated(id: int, type: float): ...

    for callback in (lambda id, type: None, misannotated, None):
        with pytest.raises(TypeError):
            signals.connect(dsr, signals.UPDATE_NODE, callback)
    with pytest.raises(RuntimeError, match=r"UPDATE_NODE needs \(int, str\)"):
        signals.connect(dsr, signals.UPDATE_NODE, Listener().delete_node)
    with pytest.raises(TypeError):
        signals.connect(dsr, 0, Listener().update_node)
    with pytest.raises(TypeError):
        signals.connect(graph=dsr, kind=signals.UPDATE_NODE, callback=Listener().update_node)


def test_the_thread_ends_with_the_graph():
    source = """
        import threading
        from pydsr import *

        def deleted(id: int): ...

        graph = DSRGraph(0, "agent", 1)
        signals.connect(graph, signals.DELETE_NODE, deleted)
        _, thread = threading.enumerate()
        del graph
        thread.join()
    """
    run(*python(source))
