"""rt_api and inner_api. Their timestamps are in ms, and 0 asks for the newest pose."""

from __future__ import annotations

from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shmgraph import _native

from ._conversions import text, unsigned
from ._copies import Edge, Node, edge_of, expect
from ._graph import DSRGraph

Doubles: TypeAlias = NDArray[np.float64]

_NS_PER_MS = 1_000_000
_LAST_MS = 9 * 10**12  # in the year 2255, shortly before nanoseconds overflow
_DEFAULT_HISTORY = 0
_NO_HISTORY = -1


class TimeQuery(IntEnum):
    nearest = 0
    interpolated = 1


class CovarianceKind(IntEnum):
    pose = 0
    velocity = 1
    acceleration = 2


def _query(timestamp: int, time_query: TimeQuery, edge_type: str = "RT") -> tuple[int, int, str]:
    if type(time_query) is not TimeQuery:
        expect(TimeQuery, time_query)
    return min(unsigned(timestamp, 64), _LAST_MS) * _NS_PER_MS, time_query, edge_type


def _write_time(timestamp: int | None) -> int:
    if timestamp is None:
        return 0
    if unsigned(timestamp, 64) > _LAST_MS:
        raise RuntimeError(f"the timestamp {timestamp} is too large for a time in milliseconds")
    return int(timestamp) * _NS_PER_MS


def _scope_of(graph: DSRGraph) -> _native.Scope:
    expect(DSRGraph, graph)
    return graph._scope


class rt_api:  # noqa: N801
    """Reads and writes single RT edges."""

    time_query = TimeQuery
    covariance_kind = CovarianceKind

    def __init__(self, graph: DSRGraph, /) -> None:
        self._scope = _scope_of(graph)
        self._graph = graph

    def insert_or_assign_edge_RT(
        self, node: Node, to: int, trans: ArrayLike, rot_euler: ArrayLike, timestamp: int | None = None
    ) -> None:
        """Writes the pose of the child `to` under `node`.

        The edge keeps a history if it has one or a timestamp is given. Agents of 2024 expect none.
        """
        expect(Node, node)
        history = _DEFAULT_HISTORY if timestamp is not None or self._has_history(node._id, to) else _NO_HISTORY
        _native.dsr_set_pose(
            self._scope, node._id, to, (trans, rot_euler, False, False, history, _write_time(timestamp))
        )

    @staticmethod
    def get_edge_RT(node: Node, to: int, type_edge: str = "RT") -> Edge | None:
        """The edge as it is in the copy given."""
        expect(Node, node)
        key = unsigned(to, 64), text(type_edge)
        return node.edges[key]._clone() if key in node.edges else None

    def get_RT_pose_from_parent(self, node: Node, type_edge: str = "RT") -> Doubles | None:
        expect(Node, node)
        text(type_edge)
        return _native.dsr_pose_from_parent(self._scope, node._id)

    def get_edge_RT_as_rtmat(
        self, edge: Edge, timestamp: int = 0, time_query: TimeQuery = TimeQuery.nearest
    ) -> Doubles | None:
        expect(Edge, edge)
        return _native.dsr_edge_pose(edge._attrs._draft(), _query(timestamp, time_query))

    def get_translation(
        self, node_id: int, to: int, timestamp: int = 0, time_query: TimeQuery = TimeQuery.nearest
    ) -> Doubles | None:
        edge = self._edge(node_id, to)
        return None if edge is None else _translation(self.get_edge_RT_as_rtmat(edge, timestamp, time_query))

    def get_covariance_matrix(
        self,
        node_id: int,
        to: int,
        timestamp: int = 0,
        time_query: TimeQuery = TimeQuery.nearest,
        kind: CovarianceKind = CovarianceKind.pose,
    ) -> Doubles | None:
        expect(CovarianceKind, kind)
        edge = self._edge(node_id, to)
        return (
            None
            if edge is None
            else _native.dsr_edge_covariance(edge._attrs._draft(), _query(timestamp, time_query), kind)
        )

    def insert_or_assign_edge_RT_covariance(
        self, node_id: int, to: int, kind: CovarianceKind, covariance: ArrayLike, timestamp: int | None = None
    ) -> bool:
        expect(CovarianceKind, kind)
        return _native.dsr_set_covariance(self._scope, node_id, to, kind, np.ravel(covariance), _write_time(timestamp))

    def _has_history(self, parent: int, child: int) -> bool:
        record = _native.dsr_get_edge(self._scope, parent, unsigned(child, 64), "RT")
        return record is not None and record.field("rt_head_index") is not None

    def _edge(self, parent: int, child: int) -> Edge | None:
        record = _native.dsr_get_edge(self._scope, unsigned(parent, 64), unsigned(child, 64), "RT")
        return None if record is None else edge_of(record)


class inner_api:  # noqa: N801
    """Transforms between any two frames.

    The first frame is the destination and the second the source, although pydsr calls them `orig` and `dest`.
    """

    def __init__(self, graph: DSRGraph) -> None:
        self._scope = _scope_of(graph)
        self._graph = graph

    def get_transformation_matrix(
        self, orig: str, dest: str, timestamp: int = 0, type_edge: str = "RT", time_query: TimeQuery = TimeQuery.nearest
    ) -> Doubles | None:
        return _native.dsr_transform(self._scope, orig, dest, _query(timestamp, time_query, type_edge))

    def get_rotation_matrix(self, *args: Any, **keywords: Any) -> Doubles | None:
        matrix = self.get_transformation_matrix(*args, **keywords)
        return None if matrix is None else matrix[:3, :3].copy()

    def get_translation_vector(self, *args: Any, **keywords: Any) -> Doubles | None:
        return _translation(self.get_transformation_matrix(*args, **keywords))

    def get_euler_xyz_angles(self, *args: Any, **keywords: Any) -> Doubles | None:
        matrix = self.get_transformation_matrix(*args, **keywords)
        return None if matrix is None else _native.matrix_to_axes(matrix)[3:]

    def transform(self, *args: Any, **keywords: Any) -> Doubles | None:
        """transform(A, B) is the origin of B seen in A; transform(A, vector, B) is a point of B seen in A."""
        point, matrix = self._vector_and_matrix(3, args, keywords)
        if point is None or matrix is None:
            return _translation(matrix)
        moved: Doubles = matrix.dot((*point, 1.0))
        return moved[:3]

    def transform_axis(self, *args: Any, **keywords: Any) -> Doubles | None:
        """The same for a position with its three angles."""
        axes, matrix = self._vector_and_matrix(6, args, keywords)
        if matrix is None:
            return None
        return _native.matrix_to_axes(matrix if axes is None else matrix.dot(_native.matrix_from_axes(axes)))

    def _vector_and_matrix(
        self, length: int, args: tuple[Any, ...], keywords: dict[str, Any]
    ) -> tuple[list[float] | None, Doubles | None]:
        if "vector" in keywords:
            vector = _numbers(keywords.pop("vector"), length)
        elif len(args) > 1 and not isinstance(args[1], str):
            vector, args = _numbers(args[1], length), (args[0], *args[2:])
        else:
            vector = None
        return vector, self.get_transformation_matrix(*args, **keywords)


def _numbers(vector: Any, length: int) -> list[float]:
    try:
        numbers: list[float] = np.asarray(vector, np.float64).reshape(length).tolist()
    except ValueError:
        raise TypeError(f"expected a vector of {length} numbers, not {vector!r}") from None
    return numbers


def _translation(matrix: Doubles | None) -> Doubles | None:
    return None if matrix is None else matrix[:3, 3].copy()
