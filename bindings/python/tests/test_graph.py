import gc
import os
import re
from pathlib import Path

import pytest
from support import REPOSITORY, eventually, python, run

import shmgraph
from pydsr import DSRGraph
from shmgraph import Graph, _errors


def test_settings_reach_the_graph(tmp_path):
    with Graph("arm", dir=tmp_path, agent_name="planner", agent_id=7, max_size=16 << 20, transient=True) as g:
        assert (g.name, g.agent_id, g.path.parent) == ("arm", 7, tmp_path)
        assert g.agents() == [shmgraph.Agent(7, "planner", os.getpid())]
        assert (g.stats().max_bytes, g.stats().transient) == (16 << 20, True)
        with pytest.raises(shmgraph.InUseError):
            Graph("arm", dir=tmp_path, agent_id=7)
    with pytest.raises(shmgraph.NoGraphError):
        Graph("arm", dir=tmp_path, must_exist=True)


def test_strategy_is_checked():
    with Graph(strategy="lww") as g:
        assert g.strategy == "lww"
        with pytest.raises(shmgraph.StrategyError):
            Graph(strategy="mv")
    with pytest.raises(ValueError, match="lww"):
        Graph(strategy="crdt")


def test_an_agent_is_named_after_its_script(tmp_path):
    script = tmp_path / "tracker.py"
    script.write_text("import shmgraph\nprint(shmgraph.Graph().agents()[0].name)")
    assert run(python("")[0], script) == "tracker\n"


def test_a_closed_graph_refuses_calls():
    with Graph() as g:
        node = g.insert_node("base", "robot", speed=1.0)
    g.close()
    for call in (g.nodes, node.copy, lambda: node["speed"], lambda: node.get("speed"), lambda: "speed" in node):
        with pytest.raises(shmgraph.ClosedError):
            call()


def test_a_graph_stays_open_until_its_last_node_goes(g):
    node = Graph().insert_node("base", "robot", speed=1.0)
    assert (node["speed"], len(g.agents())) == (1.0, 2)
    del node
    assert len(g.agents()) == 1


def test_a_cycle_through_a_node_is_collected(g):
    class Robot(Graph):
        pass

    robot = Robot()
    robot.base = robot.insert_node("base", "robot")
    del robot
    gc.collect()
    assert len(g.agents()) == 1


def test_destroy_spares_a_graph_in_use():
    with Graph("arm"), pytest.raises(shmgraph.InUseError):
        shmgraph.destroy("arm")
    shmgraph.destroy("arm")
    with pytest.raises(shmgraph.NoGraphError):
        shmgraph.destroy("arm")


def test_nodes_are_found_by_name_id_and_type(g, base):
    person = g.insert_node_with_id(2**64 - 2, "añil", "person", {"name": "Ann"}, type="adult")
    assert (person.id, person.name, person.type) == (2**64 - 2, "añil", "person")
    assert person.copy() == {"name": "Ann", "type": "adult"}
    assert g.node("añil") == g.node(person.id) == person != base
    assert set(g.nodes()) == {base, person}
    assert g.nodes("person") == [person]
    assert g.nodes("ghost") == []
    with pytest.raises(shmgraph.ExistsError):
        g.insert_node("base", "robot")
    with pytest.raises(KeyError, match="nobody"):
        g.node("nobody")


def test_edges_are_set_found_and_deleted(g, base):
    room = g.insert_node("room", "room")
    edge = g.set_edge(room, base, "has", {shmgraph.Key.float32("weight"): 1}, rank=2)
    assert g.set_edge("room", base.id, "has", weight=0.5) == edge == g.edge(room, "base", "has")
    assert edge.copy() == {"weight": 0.5, "rank": 2}
    assert (edge.source, edge.target, edge.source_id, edge.target_id) == (room, base, room.id, base.id)
    assert room.edges_out() == base.edges_in("has") == g.edges("has") == [edge]
    assert room.edges_in() == room.edges_out("near") == []
    g.delete(edge)
    assert edge not in g
    assert g.edges() == []


def test_a_deleted_node_keeps_its_name_and_is_not_its_successor(g, base):
    assert base in g
    g.delete("base")
    assert "base" not in g
    assert g.insert_node("base", "robot", speed=1.0) != base
    assert base not in g
    assert "'base'" in repr(base)
    with pytest.raises(shmgraph.NotFoundError):
        base["speed"] = 1.0


def test_a_node_of_another_graph_is_refused(g, base):
    with Graph("elsewhere") as elsewhere:
        stranger = elsewhere.insert_node("base", "robot")
        assert stranger != base
        for call in (g.delete, g.bind, lambda n: g.set_edge(base, n, "has"), lambda n: g.watch(nodes=n)):
            with pytest.raises(shmgraph.InvalidError, match="another Graph"):
                call(stranger)
    assert base in g


def test_an_owned_node_goes_with_its_agent(g, other):
    ghost, relic = other.insert_node("ghost", "person"), other.insert_node("relic", "person")
    ghost.own()
    relic.own()
    relic.disown()
    assert (ghost.owner, relic.owner) == (other.agent_id, None)
    other.close()
    eventually(lambda: "ghost" not in g)
    assert "relic" in g


def test_files_round_trip(g, room_file, tmp_path):
    g.load_json(room_file)
    g.save(tmp_path / "room.snapshot")
    g.save_json(tmp_path / "room.json")
    with Graph("restored", restore=tmp_path / "room.snapshot") as restored, Graph("loaded") as loaded:
        loaded.load_json(tmp_path / "room.json")
        for copy in (restored, loaded):
            assert (copy.stats().nodes, copy.stats().edges, copy.node(3)["pos_x"]) == (4, 3, 1.5)


def test_bad_files_are_errors(g, tmp_path):
    with pytest.raises(FileNotFoundError, match="missing"):
        g.load_json(tmp_path / "missing.json")
    (tmp_path / "broken.json").write_text("{")
    with pytest.raises(shmgraph.FormatError):
        g.load_json(tmp_path / "broken.json")


@pytest.mark.parametrize("load", [lambda path: Graph().load_json(path), lambda path: DSRGraph(0, "loader", 1, path)])
def test_what_a_load_skips_is_a_warning(room_file, tmp_path, load):
    path = tmp_path / "dangling.json"
    path.write_text(Path(room_file).read_text().replace('"dst": "2"', '"dst": "99"'))
    with pytest.warns(UserWarning, match="99") as caught:
        load(path)
    assert [warning.filename for warning in caught] == [__file__]


def test_each_exception_stands_for_the_status_of_its_name():
    header = (REPOSITORY / "bindings/c/include/shmgraph.h").read_text()
    enum = header[header.index("enum shmgraph_status") : header.index("} shmgraph_status")]
    unnamed = set()
    for name, number in re.findall(r"SHMGRAPH_(\w+) = (\d+)", enum):
        error = _errors.from_status(int(number), "why", 0)
        if type(error) is not getattr(shmgraph, name.title().replace("_", "") + "Error", None):
            unnamed.add(name)
    assert unnamed == {"OK", "TIMEOUT", "INTERRUPTED", "RETRY", "ABORTED", "SYSTEM", "INTERNAL"}
