"""The row on GHistory."""

import time

import pytest

from pydsr import GHistory, signals


def test_a_history_is_saved_and_read(dsr, peer, tmp_path):
    history, path = GHistory.of(dsr), str(tmp_path / "history")
    history.initialize()
    robot = peer.get_node("robot")
    robot.attrs["color"].value = "blue"
    peer.update_node(robot)
    peer.delete_edge(2, 3, "has")
    history.save_file(path)

    changes = GHistory.read_file(path)
    at_start, since = changes[:7], sorted(changes[7:], key=lambda change: change[0].op)
    assert sorted(info.op for info, _ in at_start) == [signals.UPDATE_NODE] * 4 + [signals.UPDATE_EDGE] * 3
    (update, node), (deletion, nothing) = since
    assert (update.op, update.agent_id, update.node_or_from_id) == (signals.UPDATE_NODE, 0, 3)
    assert (node.name, list(node.attrs), node.attrs["color"].value) == ("robot", ["color"], "blue")
    assert (deletion.op, deletion.node_or_from_id, deletion.maybe_to_id) == (signals.DELETE_EDGE, 2, 3)
    assert (deletion.maybe_edge_type, nothing) == ("has", None)
    assert deletion.timestamp == pytest.approx(time.time_ns(), abs=60e9)
    with pytest.raises(AttributeError):
        update.agent_id = 1


def test_errors(dsr, room_file, tmp_path):
    with pytest.raises(TypeError, match="no constructor"):
        GHistory()
    for path in (room_file, tmp_path / "missing"):
        with pytest.raises(RuntimeError):
            GHistory.read_file(path)
    history = GHistory.of(dsr)
    with pytest.raises(RuntimeError, match="initialize"):
        history.save_file(tmp_path / "early")
    history.initialize()
    with pytest.raises(RuntimeError, match="no/such"):
        history.save_file(tmp_path / "no/such")
    history.save_file(tmp_path / "second try")
    assert GHistory.read_file(tmp_path / "second try")
