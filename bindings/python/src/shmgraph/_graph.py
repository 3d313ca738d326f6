"""Graphs, and their transactions."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from types import CoroutineType, GeneratorType
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._conflicts import Conflict, conflict_of
from ._errors import InvalidError
from ._key import Key
from ._loan import Loan
from ._objects import Name, Node
from ._scope import Scope, Transaction
from ._watch import Event, Watcher

T = TypeVar("T")
FilePath: TypeAlias = str | os.PathLike[str]
Strategy: TypeAlias = Literal["lww", "mv"]

_STRATEGIES: tuple[Strategy | None, ...] = (None, "lww", "mv")
_MOST_AGENT_NAME_BYTES = 112


class Agent(NamedTuple):
    id: int
    name: str
    pid: int


class Stats(NamedTuple):
    nodes: int
    edges: int
    agents: int
    file_bytes: int
    used_bytes: int
    max_bytes: int
    transient: bool


class Graph(Scope):
    """An agent's attachment to a graph, which any thread may use.

    It closes with `close`, at the end of a `with`, or when nothing refers to it or to its nodes.
    """

    __slots__ = ("_agent_id", "_name", "_path", "_strategy")

    def __init__(
        self,
        name: str | None = None,
        *,
        dir: FilePath | None = None,
        agent_name: str | None = None,
        agent_id: int | None = None,
        must_exist: bool = False,
        transient: bool = False,
        max_size: int | None = None,
        strategy: Strategy | None = None,
        group: str | None = None,
        host: str | None = None,
        restore: FilePath | None = None,
    ) -> None:
        """Attaches to a graph, and creates it if there is none. With `restore`, creates it from that snapshot."""
        if strategy not in _STRATEGIES:
            raise InvalidError(f'the strategy is "lww" or "mv", not {strategy!r}')
        settings = (
            *(name, os.fsencode(dir or ""), agent_name or _script_name(), group, host),
            *(max_size or 0, agent_id or 0, _STRATEGIES.index(strategy), must_exist, transient),
        )
        snapshot = () if restore is None else (os.fsencode(restore),)
        self._attach(_native.open_graph(settings, *snapshot))
        self._name, self._path, self._agent_id, self._strategy = _native.identify(self)

    @property
    def name(self) -> str:
        return self._name

    @property
    def path(self) -> Path:
        """Of the segment's file."""
        return Path(self._path)

    @property
    def agent_id(self) -> int:
        return self._agent_id

    @property
    def strategy(self) -> Strategy:
        return _STRATEGIES[self._strategy] or "lww"

    def close(self) -> None:
        """Detaches. Arrays from `view` stay valid, and keep the agent attached until they go."""
        self._end()

    def __enter__(self) -> Graph:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Graph {self.name!r}, as agent {self.agent_id}>"

    def update(self, function: Callable[[Transaction], T]) -> T:
        """Runs a function as one transaction, and gives its result.

        The function runs again if what it read has changed, for up to two seconds. If it raises, nothing is written.
        """
        return _native.update(self, self._as_body(function))

    def transaction(self) -> AbstractContextManager[Transaction]:
        """A `with` block as one transaction. A block cannot run again, so a lost race raises ConflictError."""
        return self._block(is_view=False)

    def view(self) -> AbstractContextManager[Transaction]:
        """A `with` block that reads the graph as it was at one instant, and holds up no writer."""
        return self._block(is_view=True)

    def borrow(self, key: Name, shape: int | tuple[int, ...], dtype: DTypeLike = np.uint8) -> Loan:
        """Takes shared memory for an array, to publish with no copy. All but float32 and uint64 is stored as bytes."""
        return Loan(self, key, shape, dtype)

    def watch(
        self,
        *,
        nodes: Iterable[Node | str | int] | Node = (),
        types: Iterable[str] = (),
        attrs: Iterable[Name] | Name = (),
        not_mine: bool = False,
        existing: bool = False,
        agents: bool = False,
    ) -> Watcher[Event]:
        """Reports changes from now on. An event must pass each of `nodes`, `types` and `attrs` that is not empty.

        `not_mine` leaves out what this agent does, `existing` begins with INSERTED for all that passes now, and
        `agents` adds JOINED and LEFT.
        """
        handles = tuple(map(self._as_node, _several(nodes)))
        names = tuple(key.name if isinstance(key, Key) else key for key in _several(attrs))
        return Watcher(self, _native.watch(self, handles, _several(types), names, not_mine, existing, agents), Event)

    def conflicts(self) -> list[Conflict]:
        """The open conflicts between hosts."""
        return [conflict_of(record) for record in _native.conflicts(self)]

    def watch_conflicts(self) -> Watcher[Conflict]:
        """The open conflicts, and then each new one."""
        return Watcher(self, _native.watch_conflicts(self), lambda _, record: conflict_of(record))

    def resolve(
        self, conflict: Conflict | int, *, take_lost: bool = False, then: Callable[[Transaction], object] | None = None
    ) -> None:
        """Settles a conflict for the values shown, or the lost ones. `then` writes more in the same transaction."""
        conflict_id = conflict.id if isinstance(conflict, Conflict) else conflict
        _native.resolve(self, conflict_id, take_lost, self._as_body(then) if then else None)

    def agents(self) -> list[Agent]:
        """The living agents."""
        return [Agent(record.agent, record.name, record.id) for record in _native.agents(self)]

    def stats(self) -> Stats:
        return Stats(*_native.stats(self))

    def check(self) -> None:
        """Verifies the whole segment, or raises DamagedError."""
        _native.check(self)

    def save(self, path: FilePath) -> None:
        """Writes a snapshot, for `Graph(restore=path)`."""
        _native.save(self, os.fsencode(path), False)

    def save_json(self, path: FilePath) -> None:
        """Writes a DSR JSON file."""
        _native.save(self, os.fsencode(path), True)

    def load_json(self, path: FilePath) -> None:
        """Adds the nodes and edges of a DSR JSON file, all or none. It warns of each value or link that it skips."""
        _native.load_json(self, os.fsencode(path))
        warn_of_load(self)

    def _as_body(self, function: Callable[[Transaction], T]) -> Callable[[int], T]:
        loans: list[_native.Loan] = []

        def body(handle: int) -> T:
            tx = Transaction(self, handle, loans)
            try:
                result = function(tx)
            finally:
                tx._finish()
            if isinstance(result, (CoroutineType, GeneratorType)):
                result.close()
                raise TypeError("a transaction must be a plain function: this one would do its work after the commit")
            return result

        return body

    @contextmanager
    def _block(self, is_view: bool) -> Iterator[Transaction]:
        tx = Transaction(self, _native.begin(self, is_view), [])
        try:
            yield tx
            _native.commit(tx)
        except BaseException:
            _native.abort_transaction(tx)
            raise
        finally:
            tx._finish()


def destroy(name: str | None = None, *, dir: FilePath | None = None, force: bool = False) -> None:
    """Removes a graph. Without `force` it refuses one that has agents."""
    _native.destroy((name, os.fsencode(dir or ""), None, None, None, 0, 0, 0, False, False), force)


def warn_of_load(graph: _native.Scope) -> None:
    """Tells the caller of the function that has loaded a file what was skipped or rounded."""
    for record in _native.load_warnings(graph):
        warnings.warn(record.name, stacklevel=3)


def _several(one_or_more: Any) -> tuple[Any, ...]:
    """A lone name or node is iterable too, but is never meant as a list of its letters or attributes."""
    return (one_or_more,) if isinstance(one_or_more, (str, int, Node, Key)) else tuple(one_or_more)


def _script_name() -> str:
    """To the library, every Python agent's program is "python3"."""
    script = Path(sys.argv[0])
    name = script.parent.name if script.stem == "__main__" else script.stem
    if not name or name.startswith("-"):
        return "python"
    return os.fsencode(name)[:_MOST_AGENT_NAME_BYTES].decode(errors="ignore")
