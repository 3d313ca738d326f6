from __future__ import annotations

import operator
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

from shmgraph import _native
from shmgraph._graph import warn_of_load

from ._attribute import Attribute
from ._conversions import text, unsigned
from ._copies import Edge, MapStringEdge, Node, edge_of, edges_of, expect, node_of, positional

_ANY_STRATEGY, _LWW, _MV_REGISTER = range(3)
_EDGES, _EDGES_OUT, _EDGES_IN = range(1, 4)
_NOT_GIVEN: Any = object()


class SyncMode(IntEnum):
    CRDT = 0
    LWW = 1


class DSRGraph:
    """An agent's attachment to the graph, which closes with its last reference."""

    def __init__(
        self,
        root: int,
        name: str,
        id: int,
        dsr_input_file: str | os.PathLike[str] = "",
        all_same_host: bool = True,
        domain_id: int = 0,
        sync_mode: SyncMode | None = None,
    ) -> None:
        """Loads the file if the graph is empty. Without one, waits a little for another agent to fill the graph."""
        operator.index(root)
        if sync_mode is None:
            strategy = _ANY_STRATEGY if all_same_host else _MV_REGISTER
        else:
            expect(SyncMode, sync_mode)
            strategy = _LWW if sync_mode is SyncMode.LWW else _MV_REGISTER
        scope = _native.Scope()
        with file_errors():
            scope._attach(_native.dsr_open(name, os.fsencode(dsr_input_file), id, domain_id, strategy))
        warn_of_load(scope)
        _native.dsr_await(scope)
        self._scope = scope
        self._agent_name = name
        self._agent_id = Attribute._last_graph_agent_id = _native.identify(scope)[2]

    def get_agent_id(self) -> int:
        return self._agent_id

    def get_agent_name(self) -> str:
        return self._agent_name

    def get_node(self, id: int | str = _NOT_GIVEN, *, name: str = _NOT_GIVEN) -> Node | None:
        """A copy of the node of this id or name."""
        record = _native.dsr_get_node(self._scope, id if name is _NOT_GIVEN else _only_name(id, name))
        return None if record is None else node_of(record)

    def get_node_root(self) -> Node | None:
        return self.get_node("root")

    def get_nodes(self) -> list[Node]:
        return [node_of(record) for record in _native.dsr_get_nodes(self._scope) or ()]

    def get_nodes_by_type(self, type: str) -> list[Node]:
        return [node_of(record) for record in _native.dsr_get_nodes(self._scope, type) or ()]

    def get_name_from_id(self, id: int) -> str | None:
        record = _native.dsr_identify_node(self._scope, unsigned(id, 64))
        return None if record is None else record.name

    def get_id_from_name(self, name: str) -> int | None:
        record = _native.dsr_identify_node(self._scope, text(name))
        return None if record is None else record.id

    def insert_node(self, node: Node) -> int | None:
        """Inserts the node with a new id, and with a new name if its own is empty or taken. Both go into `node`."""
        expect(Node, node)
        edges = tuple((*key, edge._attrs._whole()) for key, edge in node.edges.items())
        base = _native.dsr_insert_node(self._scope, node._name, node._type, node._attrs._draft(), edges)
        if base is None:
            return None
        node._id, node._name, node._attrs._base = base.id, base.name, base
        return node._id

    def update_node(self, node: Node) -> bool:
        """Writes the attributes that were changed in this copy."""
        if type(node) is not Node:
            expect(Node, node)
        attrs = node._attrs
        base = _native.dsr_update_node(self._scope, node._id, node._name, attrs._draft())
        if base is None:
            return False
        attrs._base = base
        return True

    def delete_node(self, id: int | str = _NOT_GIVEN, *, name: str = _NOT_GIVEN) -> bool:
        return _native.dsr_delete_node(self._scope, id if name is _NOT_GIVEN else _only_name(id, name))

    def get_edge(self, *args: Any, **keywords: Any) -> Edge | None:
        """get_edge(from, to, type), with two ids or two names."""
        record = _native.dsr_get_edge(self._scope, *_edge_key(args, keywords))
        return None if record is None else edge_of(record)

    def get_edges(self, id: int, /) -> MapStringEdge | None:
        """The edges that leave a node."""
        records = _native.dsr_get_edges(self._scope, _EDGES_OUT, id)
        return None if records is None else edges_of(records)

    def get_edges_by_type(self, type: str) -> list[Edge]:
        return [edge_of(record) for record in _native.dsr_get_edges(self._scope, _EDGES, 0, type) or ()]

    def get_edges_to_id(self, id: int) -> list[Edge]:
        return [edge_of(record) for record in _native.dsr_get_edges(self._scope, _EDGES_IN, id) or ()]

    def insert_or_assign_edge(self, edge: Edge) -> bool:
        """Writes what was changed in a copy from the graph. A new Edge replaces all of the edge's attributes."""
        expect(Edge, edge)
        attrs = edge._attrs
        base = _native.dsr_assign_edge(self._scope, edge._origin, edge._destination, edge._type, attrs._draft())
        if base is None:
            return False
        attrs._base = base
        return True

    def delete_edge(self, *args: Any, **keywords: Any) -> bool:
        """delete_edge(from, to, type), with two ids or two names."""
        return _native.dsr_delete_edge(self._scope, *_edge_key(args, keywords))

    def write_to_json_file(self, file: str | os.PathLike[str], skip_atts: Sequence[str] = ()) -> None:
        """`skip_atts` lists the node types whose float and byte lists are written empty."""
        if isinstance(skip_atts, str):
            raise TypeError("skip_atts is a list of node types, not a str")
        with file_errors():
            _native.dsr_write_json(self._scope, os.fsencode(file), tuple(skip_atts))


def _only_name(id: object, name: str) -> str:
    if id is not _NOT_GIVEN:
        raise TypeError("expected an id or a name, not both")
    return text(name)


def _edge_key(args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, Any, str]:
    names = ("from", "to", "type")
    origin, destination, type_ = positional(names, args, keywords) if keywords or len(args) != len(names) else args
    if isinstance(origin, str) != isinstance(destination, str):
        raise TypeError("the ends of an edge are both ids or both names")
    return origin, destination, type_


@contextmanager
def file_errors() -> Iterator[None]:
    """Agents catch what pybind11 makes of a C++ exception."""
    try:
        yield
    except OSError as error:
        raise RuntimeError(str(error)) from error
