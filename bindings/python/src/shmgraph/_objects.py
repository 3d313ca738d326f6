"""Nodes and edges."""

from __future__ import annotations

from collections.abc import ItemsView, Iterable, Iterator, Mapping, MutableMapping, ValuesView
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from numpy.typing import DTypeLike, NDArray

from . import _native
from ._errors import NotFoundError
from ._key import Key
from ._values import TYPE_NAMES

if TYPE_CHECKING:
    from ._scope import Scope

Name: TypeAlias = str | Key[Any]
Values: TypeAlias = Mapping[Any, Any] | Iterable[tuple[Name, Any]]


def merged(values: Values, by_keyword: dict[str, Any]) -> dict[Any, Any]:
    return dict(values, **by_keyword) if values else by_keyword


class Stamp(NamedTuple):
    """When an attribute was written, on the clock of time.monotonic_ns, and by which agent."""

    time_ns: int
    author: int


class Object(_native.Object, MutableMapping[str, Any]):
    """A node or edge, as a mapping of its attributes.

    It is a handle, not a copy: each use sees the graph as it is now. Two are equal if they are the same node or edge.
    """

    __slots__ = ()
    _scope: Scope

    @property
    def type(self) -> str:
        return self._identified().type

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[str]:
        return iter(self._read(False).names())

    def __len__(self) -> int:
        return len(self._read(False).names())

    def copy(self) -> dict[str, Any]:
        """All attributes, as of one instant."""
        return self._read(True).values()

    def items(self) -> ItemsView[str, Any]:
        return self.copy().items()

    def values(self) -> ValuesView[Any]:
        return self.copy().values()

    def update(self, values: Values = (), /, **by_keyword: Any) -> None:  # type: ignore[override]
        """Writes several attributes at one instant. A value of None removes its attribute."""
        self._set_many(merged(values, by_keyword))

    def clear(self) -> None:
        self._set_many(dict.fromkeys(self))

    def view(
        self, key: Name, shape: int | tuple[int, ...] | None = None, dtype: DTypeLike | None = None
    ) -> NDArray[Any]:
        """A list as a read-only array over shared memory, with no copy.

        It stays as it is for as long as it, or any slice of it, is referenced: past later writes, and past close.
        `dtype` reinterprets the bytes.
        """
        array = self._pin(key)
        if dtype is not None:
            array = array.view(dtype)
        return array if shape is None else array.reshape(shape)

    def stamp(self, key: Name) -> Stamp:
        return Stamp(*self._describe(key)[1:])

    def type_of(self, key: Name) -> str:
        """The type of an attribute, such as "float32"."""
        return TYPE_NAMES[self._describe(key)[0]]

    def _identified(self) -> _native.Record:
        if self._identity is None:
            raise NotFoundError("the node or edge has been deleted")
        return self._identity


class Node(Object):
    __slots__ = ()

    @property
    def id(self) -> int:
        return self._identified().id

    @property
    def name(self) -> str:
        return self._identified().name

    @property
    def owner(self) -> int | None:
        """The id of the agent that owns the node, if any."""
        return self._read(False).agent or None

    def own(self) -> None:
        """Makes the node go when this agent closes or dies."""
        self._own(True)

    def disown(self) -> None:
        self._own(False)

    def edges_out(self, type: str | None = None) -> list[Edge]:
        return [Edge(self._scope, record) for record in self._edges(True, type)]

    def edges_in(self, type: str | None = None) -> list[Edge]:
        return [Edge(self._scope, record) for record in self._edges(False, type)]

    def __repr__(self) -> str:
        return f"<Node {self.name!r} of type {self.type!r}, id {self.id}>" if self._identity else "<deleted Node>"


class Edge(Object):
    __slots__ = ()

    @property
    def source(self) -> Node:
        return Node(self._scope, self._ends()[0])

    @property
    def target(self) -> Node:
        return Node(self._scope, self._ends()[1])

    @property
    def source_id(self) -> int:
        return self._identified().source

    @property
    def target_id(self) -> int:
        return self._identified().target

    def __repr__(self) -> str:
        return f"<Edge {self.type!r} from {self.source_id} to {self.target_id}>" if self._identity else "<deleted Edge>"
