"""The rows on rt_api and inner_api."""

import json
from math import pi

import numpy as np
import pytest
from support import REPOSITORY

from pydsr import DSRGraph, inner_api, rt_api

ROOM_FROM_ROBOT = [[0, -1, 0, 1], [0, 0, -1, 2], [1, 0, 0, 3], [0, 0, 0, 1]]
START = 1_800_000_000_000


def assert_doubles(actual, expected):
    assert (actual.dtype, actual.shape) == (np.float64, np.shape(expected))
    np.testing.assert_allclose(actual, expected, atol=1e-6)


@pytest.fixture
def rt(dsr):
    return rt_api(dsr)


@pytest.fixture
def inner(dsr):
    return inner_api(graph=dsr)


@pytest.fixture
def moving_table(dsr, rt):
    for offset in (0, 1000):
        rt.insert_or_assign_edge_RT(dsr.get_node("room"), 4, [offset, 0, 0], [0, 0, 0], timestamp=START + offset)


def test_rt_api_constructor(dsr, rt):
    assert not hasattr(rt, "HISTORY_SIZE")
    for call in (lambda: rt_api(graph=dsr), lambda: rt_api(None), lambda: inner_api(None)):
        with pytest.raises(TypeError):
            call()


def test_insert_or_assign_edge_RT(dsr, rt):
    room = dsr.get_node("room")
    for _ in range(2):
        assert rt.insert_or_assign_edge_RT(node=room, to=4, trans=(1, 2, 3), rot_euler=np.zeros(3)) is None
    table = dsr.get_node("table")
    assert (table.attrs["parent"].value, table.attrs["level"].value) == (2, 2)
    assert dsr.get_edge(2, 4, "RT").attrs["rt_translation"].value.tolist() == [1, 2, 3]
    for to, translation, timestamp in ((99, [0, 0, 0], None), (4, [0, 0], None), (4, [0, 0, 0], 2**63)):
        with pytest.raises(RuntimeError):
            rt.insert_or_assign_edge_RT(room, to, translation, [0, 0, 0], timestamp)


def test_get_edge_RT_reads_the_copy(dsr, rt):
    room = dsr.get_node("room")
    dsr.delete_edge(2, 3, "RT")
    rt.get_edge_RT(room, 3).attrs["rt_translation"].value = [9.0, 9.0, 9.0]
    assert rt.get_edge_RT(room, 3).attrs["rt_translation"].value.tolist() == [1, 2, 3]
    assert rt_api.get_edge_RT(room, to=3, type_edge="has").type == "has"
    assert rt.get_edge_RT(dsr.get_node("room"), 3) is None


def test_poses_of_one_edge(dsr, rt):
    edge = dsr.get_edge(2, 3, "RT")
    assert_doubles(rt.get_RT_pose_from_parent(dsr.get_node("robot"), type_edge="ignored"), ROOM_FROM_ROBOT)
    assert_doubles(rt.get_edge_RT_as_rtmat(edge), ROOM_FROM_ROBOT)
    assert_doubles(rt.get_translation(node_id=2, to=3), [1, 2, 3])
    edge.attrs["rt_translation"].value[0] = 5
    assert rt.get_edge_RT_as_rtmat(edge)[0, 3] == 5
    assert rt.get_RT_pose_from_parent(dsr.get_node("table")) is None
    assert rt.get_edge_RT_as_rtmat(dsr.get_edge(2, 3, "has")) is rt.get_translation(2, 4) is None


@pytest.mark.usefixtures("moving_table")
def test_time_queries(rt, inner):
    nearest, interpolated = rt_api.time_query.nearest, rt_api.time_query.interpolated
    for timestamp, query, x in ((0, nearest, 1000), (START + 250, nearest, 0), (START + 250, interpolated, 250)):
        assert_doubles(rt.get_translation(2, 4, timestamp, query), [x, 0, 0])
        assert_doubles(inner.transform("room", "table", timestamp, "RT", query), [x, 0, 0])
        assert_doubles(inner.transform("room", [1, 0, 0], "table", timestamp, time_query=query), [x + 1, 0, 0])
    assert rt.get_translation(2, 4, timestamp=2**64 - 1)[0] == 1000


@pytest.mark.usefixtures("moving_table")
def test_a_pose_without_a_timestamp_keeps_a_history_that_is_there(dsr, rt):
    length = dsr.get_edge(2, 4, "RT").attrs["rt_translation"].value.size
    rt.insert_or_assign_edge_RT(dsr.get_node("room"), 4, [7, 0, 0], [0, 0, 0])
    assert dsr.get_edge(2, 4, "RT").attrs["rt_translation"].value.size == length > 3
    assert rt.get_translation(2, 4)[0] == 7


@pytest.mark.parametrize("timestamp", [None, START])
def test_covariance(dsr, rt, timestamp):
    rt.insert_or_assign_edge_RT(dsr.get_node("room"), 4, [0, 0, 0], [0, 0, 0], timestamp)
    kinds = rt_api.covariance_kind
    assert rt.get_covariance_matrix(2, 4) is None
    for scale, kind in enumerate((kinds.pose, kinds.velocity, kinds.acceleration), 1):
        assert rt.insert_or_assign_edge_RT_covariance(2, 4, kind, [scale * i for i in range(36)]) is True
        assert_doubles(rt.get_covariance_matrix(2, 4, kind=kind), scale * np.arange(36).reshape(6, 6))
    assert rt.insert_or_assign_edge_RT_covariance(3, 4, kinds.pose, [0] * 36) is False
    assert rt.get_covariance_matrix(3, 4) is None


def test_transform_has_its_destination_first(inner):
    assert_doubles(inner.transform("root", "robot"), [11, 2, 3])
    assert_doubles(inner.transform("room", [1, 0, 0], "robot"), [1, 2, 4])
    assert_doubles(inner.transform(orig="room", vector=np.array([1, 0, 0]), dest="robot"), [1, 2, 4])
    assert_doubles(inner.transform("robot", (1, 2, 4), "room", 0), [1, 0, 0])
    assert inner.transform("room", "table") is inner.transform("room", [0, 0, 0], "nobody") is None
    assert inner.transform("room", "robot", type_edge="has") is None
    with pytest.raises(TypeError):
        inner.transform("room", [1, 0], "robot")


def test_transform_axis(inner):
    assert_doubles(inner.transform_axis("room", "robot"), [1, 2, 3, pi / 2, 0, pi / 2])
    assert_doubles(inner.transform_axis("room", [1, 0, 0, 0, 0, 0.25], "robot"), [1, 2, 4, pi / 2, 0, pi / 2 + 0.25])
    assert inner.transform_axis("room", "table") is None
    with pytest.raises(TypeError):
        inner.transform_axis("room", [1, 0, 0], "robot")


def test_parts_of_a_transform(inner):
    parts = {
        inner.get_transformation_matrix: ROOM_FROM_ROBOT,
        inner.get_rotation_matrix: np.array(ROOM_FROM_ROBOT)[:3, :3],
        inner.get_translation_vector: [1, 2, 3],
        inner.get_euler_xyz_angles: [pi / 2, 0, pi / 2],
    }
    for method, expected in parts.items():
        assert_doubles(method("room", "robot"), expected)
        assert_doubles(method(orig="room", dest="robot", timestamp=0), expected)
        assert method("room", "table") is None


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_published_graphs_give_what_dsr_computed():
    published = REPOSITORY.parent / "shared" / "dsr"
    if not published.is_dir():
        pytest.skip(f"DSR's published graphs are not in {published}")
    compared = 0
    for name, expected in json.loads((published / "graphs-expected.json").read_text()).items():
        if "nodes" not in expected:
            continue
        graph = DSRGraph(0, "loader", 1, str(published / "graphs" / name))
        nodes = graph.get_nodes()
        assert (len(nodes), sum(len(node.edges) for node in nodes)) == (expected["nodes"], expected["edges"]), name
        for node in nodes:
            assert repr(node)
            assert graph.update_node(node)
        for each in expected.get("transforms", ()):
            matrix = inner_api(graph).get_transformation_matrix(each["dest"], each["orig"])
            np.testing.assert_allclose(matrix[:3].ravel(), each["rows"], atol=1e-6 * max(1, *np.abs(each["rows"])))
            compared += 1
        del graph
    assert compared
