"""What a graph and a transaction have in common."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

from . import _native
from ._errors import NotFoundError
from ._objects import Edge, Node, Object, Values, merged

if TYPE_CHECKING:
    from ._graph import Graph

NodeOrEdge = TypeVar("NodeOrEdge", bound=Object)


class Scope(_native.Scope):
    """A Graph or Transaction. Wherever it takes a node, it also takes the node's name or id."""

    __slots__ = ("__weakref__",)

    def node(self, which: Node | str | int) -> Node:
        """The node of this name or id, or NotFoundError."""
        if isinstance(which, Node):
            return self.bind(which)
        return Node(self, _native.find_node(self, which))

    def edge(self, source: Node | str | int, target: Node | str | int, type: str) -> Edge:
        return Edge(self, _native.find_edge(self, self._as_node(source), self._as_node(target), type))

    def __contains__(self, which: Object | str | int) -> bool:
        """Whether the node or edge, or a node of this name or id, is there."""
        try:
            if isinstance(which, Object):
                self.bind(which)._read(False)
            else:
                _native.find_node(self, which)
        except NotFoundError:
            return False
        return True

    def bind(self, node_or_edge: NodeOrEdge) -> NodeOrEdge:
        """The same node or edge, reading and writing through this graph or transaction."""
        return _native.rebind(self, node_or_edge)

    def nodes(self, type: str | None = None) -> list[Node]:
        """The nodes of a type, or all, in no stated order."""
        return [Node(self, record) for record in _native.list_all(self, False, type)]

    def edges(self, type: str | None = None) -> list[Edge]:
        return [Edge(self, record) for record in _native.list_all(self, True, type)]

    def insert_node(self, name: str, type: str, values: Values = (), /, **by_keyword: Any) -> Node:
        """Inserts a node with its attributes, or raises ExistsError if the name is taken."""
        return Node(self, _native.insert_node(self, name, type, merged(values, by_keyword), None))

    def insert_node_with_id(self, id: int, name: str, type: str, values: Values = (), /, **by_keyword: Any) -> Node:
        return Node(self, _native.insert_node(self, name, type, merged(values, by_keyword), id))

    def set_edge(
        self, source: Node | str | int, target: Node | str | int, type: str, values: Values = (), /, **by_keyword: Any
    ) -> Edge:
        """Adds the edge, or writes these attributes on it and leaves its others alone."""
        ends = self._as_node(source), self._as_node(target)
        return Edge(self, _native.set_edge(self, *ends, type, merged(values, by_keyword)))

    def delete(self, which: Object | str | int) -> None:
        """Deletes an edge, or a node with its edges."""
        _native.delete(self, which if isinstance(which, Object) else self.node(which))

    def _as_node(self, which: Node | str | int) -> Node:
        return which if isinstance(which, Node) else self.node(which)


class Transaction(Scope):
    """A transaction or view. Only the nodes and edges that come from it take part; see `bind`.

    Once it has ended, they act on the graph directly.
    """

    __slots__ = ("_loans", "graph")

    def __init__(self, graph: Graph, handle: int, loans: list[_native.Loan]) -> None:
        self._attach(handle, graph)
        self.graph = graph
        # What is published in the transaction must not be released before the commit.
        self._loans: list[_native.Loan] | None = loans

    def _finish(self) -> None:
        self._end()
        self._loans = None
