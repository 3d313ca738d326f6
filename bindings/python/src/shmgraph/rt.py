"""Poses on RT edges, and transforms between any two frames.

Angles a, b, c are radians for Rx(a) Ry(b) Rz(c), as in DSR; ROS's roll, pitch and yaw are in the other order.
Times are those of time.time_ns, kept to the millisecond.
"""

from dataclasses import dataclass
from enum import Enum
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import InvalidError
from ._objects import Node, Values, merged

__all__ = [
    "Lookup",
    "Outcome",
    "Pose",
    "apply",
    "from_axes",
    "insert_frame",
    "lookup",
    "set_pose",
    "to_axes",
    "transform",
]

Matrix: TypeAlias = NDArray[np.float64]
Sampling: TypeAlias = Literal["nearest", "interpolated", "extrapolated"]

_SAMPLINGS = {"nearest": 0, "interpolated": 1, "extrapolated": 2}
_NO_HISTORY = -1


@dataclass(slots=True)
class Pose:
    """A child's pose in its parent's frame. It has `euler` or `quaternion` (x, y, z, w), or neither."""

    translation: ArrayLike = (0, 0, 0)
    euler: ArrayLike | None = None
    quaternion: ArrayLike | None = None
    time_ns: int | None = None
    """None for now."""
    linear_velocity: ArrayLike | None = None
    angular_velocity: ArrayLike | None = None
    covariance: ArrayLike | None = None
    """6 by 6, over x, y, z, rx, ry, rz."""
    velocity_covariance: ArrayLike | None = None

    def _translated(self, history: int | None, static: bool) -> tuple[Any, ...]:
        if self.euler is not None and self.quaternion is not None:
            raise InvalidError("a pose has Euler angles or a quaternion, not both")
        if history is not None and history < 0:
            raise InvalidError("the length of a history cannot be negative")
        rotation = self.euler if self.quaternion is None else self.quaternion
        return (
            self.translation,
            (0, 0, 0) if rotation is None else rotation,
            self.quaternion is not None,
            static,
            0 if history is None else history or _NO_HISTORY,
            self.time_ns or 0,
            self.linear_velocity,
            self.angular_velocity,
            None if self.covariance is None else np.ravel(self.covariance),
            None if self.velocity_covariance is None else np.ravel(self.velocity_covariance),
        )


class Outcome(Enum):
    EXACT = 0
    INTERPOLATED = 1
    EXTRAPOLATED = 2
    CLAMPED = 3
    """The time is outside an edge's history."""
    STALE = 4


@dataclass(frozen=True, slots=True, eq=False)
class Lookup:
    """A transform, and how well its time could be met on the worst edge of the path."""

    matrix: Matrix
    outcome: Outcome
    stale_edges: int
    extrapolated_ns: int
    gap_ns: int
    """How far the time is outside the history."""
    span_ns: int
    """How much time the history covers."""


def set_pose(parent: Node, child: Node, pose: Pose, *, history: int | None = None, static: bool = False) -> None:
    """Writes the RT edge, and moves the child from any other parent.

    `history` is how many samples the edge keeps. A `static` pose holds at every time.
    """
    _native.set_pose(parent, child, pose._translated(history, static))


def insert_frame(parent: Node, name: str, type: str, pose: Pose, values: Values = (), /, **by_keyword: Any) -> Node:
    """Inserts a node with its pose and attributes, at one instant."""
    handle = _native.insert_frame(parent, name, type, pose._translated(None, False), merged(values, by_keyword))
    return Node(parent._scope, handle)


def transform(
    dest: Node, orig: Node, time_ns: int | None = None, sampling: Sampling = "nearest", edge_type: str = "RT"
) -> Matrix:
    """The 4x4 matrix that takes coordinates in `orig` to coordinates in `dest`, by default from the newest poses."""
    return _native.transform(dest, orig, _query(time_ns, sampling, edge_type))


def lookup(
    dest: Node, orig: Node, time_ns: int | None = None, sampling: Sampling = "nearest", edge_type: str = "RT"
) -> Lookup:
    """`transform`, with how well the time could be met."""
    matrix, outcome, *fit = _native.lookup(dest, orig, _query(time_ns, sampling, edge_type))
    return Lookup(matrix, Outcome(outcome), *fit)


def apply(matrix: ArrayLike, points: ArrayLike) -> NDArray[np.float32]:
    """A transformed float32 copy of points, whose last axis is x, y, z."""
    moved = np.array(points, np.float32, order="C")
    if moved.shape[-1:] != (3,):
        raise InvalidError(f"points must have 3 numbers on their last axis, not the shape {moved.shape}")
    _native.transform_points(np.ascontiguousarray(matrix, np.float64), moved)
    return moved


def from_axes(axes: ArrayLike) -> Matrix:
    """The matrix of x, y, z, a, b, c."""
    return _native.matrix_from_axes(axes)


def to_axes(matrix: ArrayLike) -> NDArray[np.float64]:
    """x, y, z, a, b, c, with a in [0, pi] and b and c in [-pi, pi]."""
    return _native.matrix_to_axes(np.ascontiguousarray(matrix, np.float64))


def _query(time_ns: int | None, sampling: Sampling, edge_type: str) -> tuple[int, int, str]:
    if sampling not in _SAMPLINGS:
        raise InvalidError(f"the sampling is one of {', '.join(_SAMPLINGS)}, not {sampling!r}")
    return time_ns or 0, _SAMPLINGS[sampling], edge_type
