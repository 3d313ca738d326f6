"""Node and Edge: private copies, which reach the graph only through DSRGraph's methods."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from shmgraph import _native
from shmgraph._native import Record

from ._conversions import text, unsigned
from ._map import MapStringAttribute, attrs_of

_NODE_TYPE, _EDGE_TYPE = range(2)
_new = object.__new__


def register_node_type(name: str) -> None:
    """Lets this process make nodes of a type that is neither DSR's nor in the graph."""
    _native.dsr_register_type(_NODE_TYPE, name)


def register_edge_type(name: str) -> None:
    """Lets this process make edges of a type that is neither DSR's nor in the graph."""
    _native.dsr_register_type(_EDGE_TYPE, name)


def positional(names: tuple[str, ...], args: tuple[Any, ...], keywords: dict[str, Any]) -> tuple[Any, ...]:
    """Binds arguments by names, one of which is `from`, and so cannot be a parameter in Python."""
    rest = names[len(args) :]
    if len(args) > len(names) or keywords.keys() != set(rest):
        raise TypeError(f"expected the arguments {', '.join(names)}")
    return *args, *(keywords[name] for name in rest)


class _Copy:
    __slots__ = ("_agent_id", "_attrs", "_type")
    _agent_id: int
    _attrs: MapStringAttribute
    _type: str

    @property
    def type(self) -> str:
        return self._type

    @property
    def agent_id(self) -> int:
        return self._agent_id

    @agent_id.setter
    def agent_id(self, agent_id: int) -> None:
        self._agent_id = unsigned(agent_id, 32)

    @property
    def attrs(self) -> MapStringAttribute:
        return self._attrs

    @attrs.setter
    def attrs(self, attrs: MapStringAttribute) -> None:
        self._attrs._replace(attrs)


class Edge(_Copy):
    """Edge(to, from, type, agent_id): the destination comes first, unlike in DSRGraph.get_edge."""

    __slots__ = ("_destination", "_origin")

    def __init__(self, *args: Any, **keywords: Any) -> None:
        to, origin, type_, agent_id = positional(("to", "from", "type", "agent_id"), args, keywords)
        self._destination = unsigned(to, 64)
        self._origin = unsigned(origin, 64)
        self._agent_id = unsigned(agent_id, 32)
        _native.dsr_check_type(_EDGE_TYPE, type_)
        self._type = type_
        self._attrs = MapStringAttribute()

    @property
    def origin(self) -> int:
        return self._origin

    @property
    def destination(self) -> int:
        return self._destination

    def __repr__(self) -> str:
        return f"Edge(origin={self._origin}, destination={self._destination}, type={self._type!r}, attrs={self._attrs})"

    def _clone(self) -> Edge:
        edge = _new(Edge)
        edge._origin, edge._destination, edge._type = self._origin, self._destination, self._type
        edge._agent_id, edge._attrs = self._agent_id, self._attrs._clone()
        return edge


def edge_of(record: Record) -> Edge:
    edge = _new(Edge)
    edge._origin = record.source
    edge._destination = record.target
    edge._type = record.type
    edge._agent_id = record.agent
    edge._attrs = attrs_of(record)
    return edge


class MapStringEdge:
    """A Node's edges, by (destination id, type). One that is looked up is live; one that is set is copied."""

    __slots__ = ("_edges",)

    def __init__(self) -> None:
        self._edges: dict[tuple[int, str], Edge] = {}

    def __getitem__(self, key: tuple[int, str]) -> Edge:
        return self._edges[_edge_key(key)]

    def __setitem__(self, key: tuple[int, str], edge: Edge) -> None:
        if not isinstance(edge, Edge):
            raise TypeError(f"edges holds Edge objects, not {type(edge).__name__}")
        self._edges[_edge_key(key)] = edge._clone()

    def __delitem__(self, key: tuple[int, str]) -> None:
        del self._edges[_edge_key(key)]

    def __contains__(self, key: Any) -> bool:
        try:
            return _edge_key(key) in self._edges
        except TypeError:
            return False

    def __len__(self) -> int:
        return len(self._edges)

    def __iter__(self) -> Iterator[tuple[int, str]]:
        return iter(self.keys())

    def keys(self) -> list[tuple[int, str]]:
        return sorted(self._edges)

    def values(self) -> list[Edge]:
        return [self._edges[key] for key in self.keys()]

    def items(self) -> list[tuple[tuple[int, str], Edge]]:
        return [(key, self._edges[key]) for key in self.keys()]

    def __repr__(self) -> str:
        return f"MapStringEdge({dict(self.items())})"


def _edge_key(key: Any) -> tuple[int, str]:
    match key:
        case (destination, type_):
            return unsigned(destination, 64), text(type_)
    raise TypeError(f"the key of an edge is (destination id, type), not {key!r}")


def edges_of(records: Iterable[Record]) -> MapStringEdge:
    edges = MapStringEdge()
    edges._edges = {(record.target, record.type): edge_of(record) for record in records}
    return edges


class Node(_Copy):
    # `_edges` is the record that they are nested in, until they are first asked for.
    __slots__ = ("_edges", "_id", "_name")

    def __init__(self, agent_id: int, type: str, name: str = "") -> None:
        self._agent_id = unsigned(agent_id, 32)
        self._name = text(name)
        _native.dsr_check_type(_NODE_TYPE, type)
        self._type = type
        self._id = 0
        self._attrs = MapStringAttribute()
        self._edges: MapStringEdge | Record = MapStringEdge()

    @property
    def id(self) -> int:
        """0 until the node is inserted."""
        return self._id

    @property
    def name(self) -> str:
        return self._name

    @property
    def edges(self) -> MapStringEdge:
        if isinstance(self._edges, Record):
            self._edges = edges_of(self._edges.nested())
        return self._edges

    @edges.setter
    def edges(self, edges: MapStringEdge) -> None:
        if not isinstance(edges, MapStringEdge):
            raise TypeError(f"edges is a MapStringEdge, not {type(edges).__name__}")
        self.edges._edges = {key: edge._clone() for key, edge in edges.items()}

    def get_edges(self) -> list[Edge]:
        return [edge._clone() for edge in self.edges.values()]

    def __repr__(self) -> str:
        return (
            f"Node(id={self._id}, name={self._name!r}, type={self._type!r}, agent_id={self._agent_id}, "
            f"attrs={self._attrs}, edges={self.edges.keys()})"
        )


def node_of(record: Record) -> Node:
    node = _new(Node)
    node._id = record.id
    node._name = record.name
    node._type = record.type
    node._agent_id = record.agent
    node._attrs = attrs_of(record)
    node._edges = record
    return node


def expect(class_: type, argument: object) -> None:
    if not isinstance(argument, class_):
        raise TypeError(f"expected {class_.__name__}, not {type(argument).__name__}")
