from math import pi, sqrt

import numpy as np
import pytest
from numpy.testing import assert_allclose

import shmgraph
from shmgraph import rt

SECOND = 10**9
START = 1_800_000_000 * SECOND


@pytest.fixture
def room(g):
    return g.insert_node("room", "room")


def test_a_transform_takes_points_from_orig_to_dest(room, base):
    rt.set_pose(room, base, rt.Pose((1, 2, 3), euler=(pi / 2, 0, pi / 2)))
    matrix = rt.transform(room, base)
    assert_allclose(matrix @ (1, 0, 0, 1), (1, 2, 4, 1), atol=1e-6)
    assert_allclose(rt.transform(base, room) @ matrix, np.eye(4), atol=1e-6)
    assert_allclose(rt.apply(matrix, [[1, 0, 0], [0, 0, 0]]), [[1, 2, 4], [1, 2, 3]], atol=1e-6)
    assert_allclose(rt.to_axes(matrix), (1, 2, 3, pi / 2, 0, pi / 2), atol=1e-6)
    assert_allclose(rt.from_axes(rt.to_axes(matrix)), matrix, atol=1e-6)


def test_a_frame_is_inserted_with_its_pose(room):
    lidar = rt.insert_frame(room, "lidar", "laser", rt.Pose(quaternion=(0, 0, sqrt(0.5), sqrt(0.5))), range=30.0)
    assert (lidar["range"], lidar["parent"]) == (30.0, room.id)
    assert_allclose(rt.apply(rt.transform(room, lidar), (1, 0, 0)), (0, 1, 0), atol=1e-6)


def test_queries_by_time(room, base):
    for second in (0, 1):
        rt.set_pose(room, base, rt.Pose((4 * second, 0, 0), time_ns=START + second * SECOND, linear_velocity=(4, 0, 0)))
    assert rt.transform(room, base, START + SECOND // 4)[0, 3] == 0
    between = rt.lookup(room, base, START + SECOND // 4, "interpolated")
    assert (between.matrix[0, 3], between.outcome) == (pytest.approx(1), rt.Outcome.INTERPOLATED)
    early = rt.lookup(room, base, START - SECOND, "interpolated")
    assert (early.outcome, abs(early.gap_ns), early.span_ns) == (rt.Outcome.CLAMPED, SECOND, SECOND)
    ahead = rt.lookup(room, base, START + SECOND + SECOND // 20, "extrapolated")
    assert (ahead.matrix[0, 3], ahead.extrapolated_ns) == (pytest.approx(4.2), SECOND // 20)


def test_history_and_covariance_reach_the_edge(g, room, base):
    rt.set_pose(room, base, rt.Pose(covariance=np.eye(6)), history=0)
    edge = g.edge(room, base, "RT")
    assert (edge["rt_translation"].size, edge["rt_covariance"].sum()) == (3, 6)
    rt.set_pose(room, base, rt.Pose(), history=7)
    assert edge["rt_translation"].size == 21


def test_errors(g, room, base):
    with pytest.raises(shmgraph.NotFoundError):
        rt.transform(room, base)
    rt.set_pose(room, base, rt.Pose(), static=True)
    with pytest.raises(shmgraph.CycleError):
        rt.set_pose(base, room, rt.Pose())
    for bad in (rt.Pose((1, 2)), rt.Pose(euler=(0, 0, 0), quaternion=(0, 0, 0, 1)), rt.Pose(covariance=np.eye(3))):
        with pytest.raises(shmgraph.InvalidError):
            rt.set_pose(room, base, bad)
    for matrix, points in ((np.eye(3), (0, 0, 0)), (np.eye(4), np.zeros((3, 2)))):
        with pytest.raises(shmgraph.InvalidError):
            rt.apply(matrix, points)
    with g.view() as view, pytest.raises(shmgraph.InvalidError, match="transaction"):
        rt.transform(view.bind(room), view.bind(base))
