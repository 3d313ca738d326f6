"""The rows on Node, Edge, Attribute and the two maps."""

import time

import numpy as np
import pytest

from pydsr import Attribute, Edge, MapStringAttribute, MapStringEdge, Node


def assert_read_only(copy, *names):
    for name in (*names, "undeclared"):
        with pytest.raises(AttributeError):
            setattr(copy, name, 1)


def test_node(dsr):
    node = Node(agent_id=5, type="person")
    assert (node.id, node.name, node.type, node.agent_id) == (0, "", "person", 5)
    assert_read_only(node, "id", "name", "type")
    room = dsr.get_node("room")
    node.agent_id, node.attrs, node.edges = 6, room.attrs, room.edges
    room.attrs["level"].value = 9
    del room.edges[3, "RT"]
    assert (node.agent_id, node.attrs["level"].value) == (6, 1)
    assert [(edge.destination, edge.type) for edge in node.get_edges()] == [(3, "RT"), (3, "has")]


def test_assigning_attrs_replaces_them_in_the_graph(dsr):
    robot = dsr.get_node("robot")
    del robot.attrs["color"]
    robot.attrs = dsr.get_node("room").attrs
    dsr.update_node(robot)
    assert {name: each.value for name, each in dsr.get_node("robot").attrs.items()} == {"level": 1, "parent": 1}


def test_edge_takes_its_destination_first():
    for edge in (Edge(2, 1, "has", 5), Edge(to=2, type="has", agent_id=5, **{"from": 1})):
        assert (edge.origin, edge.destination, edge.type, edge.agent_id) == (1, 2, "has", 5)
    assert_read_only(edge, "origin", "destination", "type")
    attrs = MapStringAttribute()
    attrs["color"] = Attribute("red")
    edge.agent_id, edge.attrs = 6, attrs
    assert (edge.agent_id, edge.attrs["color"].value) == (6, "red")


def test_attribute(dsr):
    before = time.time_ns()
    for attribute in (Attribute(1, 5), Attribute(value=1, agent_id=5)):
        assert attribute.agent_id == 5
        assert before <= attribute.timestamp <= time.time_ns()
    for attribute in (Attribute(1, 9, 5), Attribute(1, 9, agent_id=5), Attribute(1, timestamp=9, agent_id=5)):
        assert (attribute.value, attribute.timestamp, attribute.agent_id) == (1, 9, 5)
    assert Attribute(1).agent_id == dsr.get_agent_id()
    assert_read_only(attribute, "timestamp", "agent_id")

    attribute.value = 2
    assert (attribute.value, attribute.agent_id) == (2, dsr.get_agent_id())
    assert attribute.timestamp >= before


def test_an_attribute_from_the_graph_has_a_unix_time_and_its_writer(dsr, peer):
    robot = dsr.get_node("robot")
    robot.attrs["pos_x"].value = 3.0
    dsr.update_node(robot)
    read = peer.get_node("robot").attrs["pos_x"]
    assert (read.agent_id, read.timestamp) == (11, pytest.approx(time.time_ns(), abs=60e9))


def test_map_string_attribute(dsr):
    assert not MapStringAttribute()
    attrs = dsr.get_node("room").attrs
    assert type(attrs) is MapStringAttribute
    color = Attribute("red")
    attrs["color"] = color
    color.value = "changed after it was set"
    attrs["level"].value = 7
    del attrs["parent"]
    assert [(name, each.value) for name, each in attrs.items()] == [("color", "red"), ("level", 7)]
    assert (list(attrs), len(attrs), bool(attrs)) == (["color", "level"], 2, True)
    assert ["level" in attrs, "parent" in attrs, "level\0" in attrs, 1 in attrs] == [True, False, False, False]
    assert not any(hasattr(attrs, name) for name in ("keys", "values", "get"))


def test_map_string_edge(dsr):
    room = dsr.get_node("room")
    assert type(room.edges) is MapStringEdge
    room.edges[3, "RT"].attrs["rt_translation"].value = [7.0, 8.0, 9.0]
    edge = Edge(1, 2, "in", 11)
    room.edges[1, "in"] = edge
    edge.agent_id = 99
    del room.edges[3, "has"]
    assert [(key, each.agent_id) for key, each in room.edges.items()] == [((1, "in"), 11), ((3, "RT"), 11)]
    assert room.edges[3, "RT"].attrs["rt_translation"].value.tolist() == [7, 8, 9]
    assert [(3, "RT") in room.edges, (3, "has") in room.edges, "RT" in room.edges] == [True, False, False]


@pytest.mark.parametrize("size", [3, 100_000])
def test_an_array_is_a_writable_view_of_its_own_attribute(dsr, size):
    given = np.zeros(size, np.uint8)
    robot = dsr.get_node("robot")
    robot.attrs["cam_rgb"] = Attribute(given)
    given[:] = 9
    dsr.update_node(robot)
    robot = dsr.get_node("robot")
    pixels = robot.attrs["cam_rgb"].value
    robot.attrs["cam_depth"] = robot.attrs["cam_rgb"]
    for value in (1, 2):
        pixels[-1] = value
        assert dsr.get_node("robot").attrs["cam_rgb"].value.sum() == value - 1
        dsr.update_node(robot)
    assert [dsr.get_node("robot").attrs[name].value.sum() for name in ("cam_rgb", "cam_depth")] == [2, 0]


def test_reprs_are_readable_and_nothing_compares_by_value(dsr):
    def copies():
        room = dsr.get_node("room")
        return room, room.edges[3, "RT"], room.attrs, room.attrs["level"]

    for first, second, word in zip(copies(), copies(), ("'room'", "rt_translation", "level", "(1,"), strict=True):
        assert word in repr(first)
        assert first != second


def test_a_missing_key_is_a_key_error(dsr):
    room = dsr.get_node("room")
    for mapping, key in ((room.attrs, "color"), (room.edges, (1, "RT")), (MapStringAttribute(), "color")):
        with pytest.raises(KeyError):
            mapping[key]
        with pytest.raises(KeyError):
            del mapping[key]


def test_an_unknown_type_is_a_runtime_error():
    with pytest.raises(RuntimeError, match="unicorn"):
        Node(1, "unicorn")
    with pytest.raises(RuntimeError, match="rides"):
        Edge(1, 2, "rides", 1)


@pytest.mark.parametrize(
    "statement",
    [
        "Node('person', 1)",
        "Node(-1, 'person')",
        "Node(1, 'person', None)",
        "Edge('a', 'b', 'has', 1)",
        "Edge(1, 2, 'has')",
        "Attribute(1, 1.5)",
        "Attribute(1, 2, 3, 4)",
        "node.attrs['level'] = 1",
        "node.attrs[1] = Attribute(1)",
        "node.attrs[1]",
        "node.attrs = {}",
        "node.edges[1] = Edge(1, 2, 'has', 1)",
        "node.edges[1, 'has'] = None",
        "node.agent_id = 'me'",
    ],
)
def test_a_wrong_argument_is_a_type_error(statement):
    with pytest.raises(TypeError):
        exec(statement, {**globals(), "node": Node(1, "person")})
