"""The rows on DSRGraph."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import python, run, started

import pydsr
import shmgraph
from pydsr import Attribute, DSRGraph, Edge, Node, SyncMode


def values(copy):
    return {name: attribute.value for name, attribute in copy.attrs.items()}


def test_star_import_brings_everything():
    names = {}
    exec("from pydsr import *", names)
    classes = "DSRGraph Node Edge Attribute MapStringAttribute MapStringEdge rt_api inner_api GHistory SyncMode"
    assert names.keys() >= {*classes.split(), "signals", "CRDT", "LWW"}


def test_constructor_takes_both_forms(room_file):
    first = DSRGraph(root=99, name="first", id=1, dsr_input_file=room_file, all_same_host=True)
    second = DSRGraph(0, "second", 2, "", True, domain_id=0, sync_mode=SyncMode.CRDT)
    assert first.get_node("robot").id == second.get_node("robot").id == 3
    with pytest.raises(TypeError):
        DSRGraph("third", 3)


def test_the_graph_is_the_default_one_and_a_domain_is_another(dsr):
    with shmgraph.Graph(must_exist=True) as g:
        assert (g.stats().transient, g.node("robot")["color"]) == (True, "red")
    assert DSRGraph(0, "apart", 11, domain_id=3).get_nodes() == []


def test_a_file_is_loaded_only_into_an_empty_graph(dsr, room_file):
    dsr.delete_node("table")
    assert DSRGraph(0, "second", 12, room_file).get_node("table") is None


def test_an_agent_that_starts_first_waits_for_the_file(room_file, monkeypatch):
    monkeypatch.setenv("SHMGRAPH_DSR_WAIT", "600")
    with started(*python("import pydsr; print(); print(pydsr.DSRGraph(0, 'early', 1).get_node('robot').id)")) as early:
        early.stdout.readline()
        late = DSRGraph(0, "late", 2, room_file)
        assert early.stdout.readline() == "3\n"
        assert late.get_node(3)


def test_the_last_reference_closes_the_graph(room_file, graph_dir):
    def updated(id: int, type: str): ...

    graph = DSRGraph(0, "only", 1, room_file)
    pydsr.signals.connect(graph, pydsr.signals.UPDATE_NODE, updated)
    robot, inner = graph.get_node("robot"), pydsr.inner_api(graph)
    del graph
    assert inner.transform("root", "room")[0] == 10
    del inner
    assert list(graph_dir.iterdir()) == []
    assert robot.attrs["color"].value == "red"


def test_what_aborts_dsr_is_an_exception_or_nothing(tmp_path):
    alone = DSRGraph(0, "alone", 1)
    assert alone.get_node_root() is None
    with pytest.raises(RuntimeError, match="in use"):
        DSRGraph(0, "twin", 1)
    (tmp_path / "broken.json").write_text("{")
    for name in ("broken.json", "missing.json"):
        with pytest.raises(RuntimeError, match=name):
            DSRGraph(0, "loader", 2, str(tmp_path / name))


def test_sync_mode():
    assert (pydsr.CRDT, pydsr.LWW) == (SyncMode.CRDT, SyncMode.LWW)
    for domain, mode, strategy in ((1, SyncMode.LWW, "lww"), (2, SyncMode.CRDT, "mv")):
        graph = DSRGraph(0, "agent", 1, domain_id=domain, sync_mode=mode)
        assert shmgraph.Graph(f"default-domain-{domain}", must_exist=True).strategy == strategy
        del graph


def test_get_node(dsr):
    for robot in (dsr.get_node(3), dsr.get_node("robot"), dsr.get_node(id=np.uint64(3)), dsr.get_node(name="robot")):
        assert (robot.id, robot.name, robot.type, robot.attrs["pos_x"].value) == (3, "robot", "robot", 1.5)
    assert dsr.get_node_root().id == 1
    assert dsr.get_node(99) is dsr.get_node("nobody") is dsr.get_node("") is None


def test_get_node_holds_an_image_as_it_was_without_copying_it(dsr):
    def publish(value):
        node = dsr.get_node("robot")
        node.attrs["cam_rgb"] = Attribute(np.full(4 << 20, value, np.uint8))
        dsr.update_node(node)

    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * 4096

    publish(1)
    before = resident()
    copies = [dsr.get_node("robot") for _ in range(50)]
    assert all(copy.attrs.items() and dsr.update_node(copy) for copy in copies)
    assert resident() - before < 10 * (4 << 20)
    for value in range(2, 6):
        publish(value)
    assert (copies[0].attrs["cam_rgb"].value == 1).all()
    assert dsr.update_node(copies[0])
    assert (dsr.get_node("robot").attrs["cam_rgb"].value == 5).all()


def test_insert_node(dsr, peer):
    person = Node(11, "person", "ann")
    person.attrs["pos_x"] = Attribute(1.0, 11)
    edge = Edge(3, 0, "has", 11)
    edge.attrs["color"] = Attribute("blue", 11)
    person.edges[3, "has"] = edge
    assert dsr.insert_node(person) == person.id > 2**53
    assert (person.id & 0xFFF, values(peer.get_node("ann"))) == (11, {"pos_x": 1.0})
    assert values(peer.get_edge("ann", "robot", "has")) == {"color": "blue"}
    for name in ("ann", ""):
        renamed = Node(11, "person", name)
        assert dsr.insert_node(renamed) != person.id
        assert renamed.name.startswith("person_")
        assert peer.get_id_from_name(renamed.name) == renamed.id
    person.attrs["pos_x"].value = 2.0
    assert dsr.update_node(person)
    assert values(peer.get_node("ann")) == {"pos_x": 2.0}


def test_update_node_writes_only_what_was_changed(dsr, peer):
    stale, fresh = dsr.get_node("robot"), peer.get_node("robot")
    assert values(stale)["pos_y"] == 2.5
    fresh.attrs["pos_y"].value = 9.0
    fresh.attrs["width"] = Attribute(4)
    assert peer.update_node(fresh) is True
    stale.attrs["pos_x"].value = 7.0
    del stale.attrs["color"]
    assert dsr.update_node(stale) is True
    now = values(peer.get_node("robot"))
    assert (now["pos_x"], now["pos_y"], now["width"], "color" in now) == (7.0, 9.0, 4, False)


def test_a_copy_that_is_written_again_repeats_nothing(dsr, peer):
    def write(graph, node, value):
        node.attrs["pos_x"].value = value
        graph.update_node(node)

    mine = dsr.get_node("robot")
    write(dsr, mine, 1.0)
    write(peer, peer.get_node("robot"), 2.0)
    dsr.update_node(mine)
    assert dsr.get_node("robot").attrs["pos_x"].value == 2.0
    write(dsr, mine, 1.0)
    assert dsr.get_node("robot").attrs["pos_x"].value == 1.0


def test_update_node_of_an_unknown_or_deleted_node(dsr):
    assert dsr.update_node(Node(11, "person", "never inserted")) is False
    robot = dsr.get_node("robot")
    dsr.delete_node("robot")
    with pytest.raises(RuntimeError):
        dsr.update_node(robot)


def test_delete_node(dsr):
    assert [dsr.delete_node(3), dsr.delete_node(name="table")] == [True, True]
    assert [dsr.delete_node(id=3), dsr.delete_node("table")] == [False, False]
    assert len(dsr.get_node("room").edges) == 0


def test_insert_or_assign_edge(dsr, peer):
    new = Edge(3, 2, "has", 11)
    new.attrs["color"] = Attribute("red")
    assert dsr.insert_or_assign_edge(new) is True
    stale, fresh = dsr.get_node("room").edges[3, "has"], peer.get_edge(2, 3, "has")
    fresh.attrs["color"].value = "blue"
    stale.attrs["width"] = Attribute(4)
    assert peer.insert_or_assign_edge(fresh)
    assert dsr.insert_or_assign_edge(stale)
    assert values(dsr.get_edge(2, 3, "has")) == {"color": "blue", "width": 4}
    assert dsr.insert_or_assign_edge(Edge(3, 2, "has", 11))
    assert values(dsr.get_edge(2, 3, "has")) == {}
    assert dsr.insert_or_assign_edge(Edge(99, 2, "has", 11)) is False


def test_get_edge_and_delete_edge(dsr):
    by_keyword = dsr.get_edge(**{"from": 2, "to": 3, "type": "RT"})
    for edge in (dsr.get_edge(2, 3, "RT"), dsr.get_edge("room", "robot", type="RT"), by_keyword):
        assert (edge.origin, edge.destination, edge.type) == (2, 3, "RT")
    assert dsr.get_edge(3, 2, "RT") is dsr.get_edge("room", "nobody", "RT") is None
    assert [dsr.delete_edge(2, 3, "RT"), dsr.delete_edge("room", "robot", "has")] == [True, True]
    assert dsr.delete_edge(2, 3, "RT") is False


def test_lists_by_type_and_destination(dsr):
    assert [node.name for node in dsr.get_nodes_by_type("robot")] == ["robot"]
    assert sorted((edge.origin, edge.destination) for edge in dsr.get_edges_by_type("RT")) == [(1, 2), (2, 3)]
    assert sorted(edge.type for edge in dsr.get_edges_to_id(3)) == ["RT", "has"]
    assert dsr.get_nodes_by_type("person") == dsr.get_edges_by_type("in") == dsr.get_edges_to_id(99) == []


def test_names_and_ids(dsr):
    assert (dsr.get_name_from_id(3), dsr.get_id_from_name("robot")) == ("robot", 3)
    assert dsr.get_name_from_id(99) is dsr.get_id_from_name("nobody") is None


def test_write_to_json_file(dsr, tmp_path):
    def distances(**options):
        assert dsr.write_to_json_file(str(tmp_path / "out.json"), **options) is None
        return json.loads((tmp_path / "out.json").read_text())["DSRModel"]["symbols"]["3"]["attribute"]["laser_dists"]

    assert distances()["value"] == distances(skip_atts=["laser_dists"])["value"] == [1, 2]
    assert distances(skip_atts=["robot"])["value"] == []
    with pytest.raises(RuntimeError):
        dsr.write_to_json_file(str(tmp_path / "no" / "such.json"))


def test_later_methods(dsr):
    assert [node.id for node in dsr.get_nodes()] == [1, 2, 3, 4]
    assert list(dsr.get_edges(2)) == [(3, "RT"), (3, "has")]
    assert (len(dsr.get_edges(3)), dsr.get_edges(99)) == (0, None)
    assert (dsr.get_agent_id(), dsr.get_agent_name()) == (11, "first")
    with pytest.raises(TypeError):
        dsr.get_edges(id=2)


def test_wrong_argument_types(dsr):
    edge = dsr.get_edge(2, 3, "RT")
    calls = [
        lambda: dsr.get_node(),
        lambda: dsr.get_node(1.0),
        lambda: dsr.get_node(-1),
        lambda: dsr.get_node(None),
        lambda: dsr.get_node(3, name="robot"),
        lambda: dsr.get_edge(2, "robot", "RT"),
        lambda: dsr.get_edge(2, 3),
        lambda: dsr.get_nodes_by_type(None),
        lambda: dsr.get_name_from_id("robot"),
        lambda: dsr.update_node(edge),
        lambda: dsr.insert_node(None),
        lambda: dsr.insert_or_assign_edge(dsr.get_node(3)),
        lambda: dsr.write_to_json_file("unused.json", "robot"),
    ]
    for call in calls:
        with pytest.raises(TypeError):
            call()


def test_a_type_must_be_known_in_the_graph_or_registered(room_file):
    source = f"""
        from pydsr import *

        def accepted(make):
            try:
                return bool(make())
            except RuntimeError:
                return False

        makers = [lambda: Node(1, "household_thing"), lambda: Node(1, "drone"), lambda: Edge(1, 2, "tows", 1)]
        print(*map(accepted, makers))
        graph = DSRGraph(0, "agent", 1, {room_file!r})
        print(*map(accepted, makers))
        register_node_type("drone")
        register_edge_type("tows")
        print(*map(accepted, makers), bool(graph.insert_node(Node(1, "drone"))))
    """
    assert run(*python(source)).splitlines() == ["False False False", "True False False", "True True True True"]
