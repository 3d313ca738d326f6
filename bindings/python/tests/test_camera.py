import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import shmgraph
from shmgraph import camera, rt
from shmgraph.camera import Frame, Lens

LENS = Lens(64, 48, focal_x=100, focal_y=50)
COLORS = (np.arange(48 * 64 * 3) % 251).astype(np.uint8).reshape(48, 64, 3)
DEPTHS = np.full((48, 64), 2.0)


def test_frames_are_read_with_their_metadata(base):
    camera.publish(base, Frame(COLORS[..., ::-1], LENS, time_ns=5_000_000_000), Frame(DEPTHS, LENS))
    color, depth = camera.read_color(base), camera.read_depth(base)
    camera.publish(base, Frame(COLORS[..., 0], LENS))
    assert_array_equal(color.pixels, COLORS[..., ::-1])
    assert_array_equal(depth.pixels, DEPTHS)
    assert (color.lens[:4], color.time_ns, color.pixels.flags.writeable) == (LENS[:4], 5_000_000_000, False)
    assert camera.read_color(base).pixels.shape == (48, 64, 1)


def test_geometry():
    assert_allclose(LENS.project([[0.2, 2, 0.4], [0, 1, 0]]), [[42, 14], [32, 24]])
    assert_allclose(LENS.rays((42, 14)), np.array([0.2, 2, 0.4]) / np.linalg.norm([0.2, 2, 0.4]))
    assert_allclose(Lens(360, 180, projection=camera.Projection.EQUIRECTANGULAR).project((1, 0, 0)), (270, 90))
    assert Frame(DEPTHS, LENS).region_point(30, 22, 35, 27)[1] == 2


def test_a_cloud_in_another_frame(g, base):
    room = g.insert_node("room", "room")
    rt.set_pose(room, base, rt.Pose((0, 10, 0)))
    camera.publish(base, depth=Frame(DEPTHS, LENS))
    assert_allclose(camera.point_cloud(base)[0], (-0.64, 2, 0.96), rtol=1e-6)
    cloud = camera.point_cloud(base, room, step=2)
    assert len(cloud) < DEPTHS.size
    assert_allclose(cloud[:, 1], 12)


def test_bad_frames_change_nothing(base):
    with pytest.raises(shmgraph.InvalidError, match="do not fit"):
        camera.publish(base, Frame(COLORS.transpose(1, 0, 2), LENS))
    with pytest.raises(shmgraph.WrongTypeError, match="metres"):
        camera.publish(base, Frame(COLORS, LENS), Frame(DEPTHS.astype(np.uint16), LENS))
    with pytest.raises(shmgraph.WrongTypeError, match="uint8"):
        camera.publish(base, Frame(DEPTHS, LENS))
    with pytest.raises(shmgraph.NotFoundError):
        camera.read_color(base)
