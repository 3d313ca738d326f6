"""Watching, from a thread or from asyncio."""

from __future__ import annotations

import asyncio
import math
import os
import time
from collections.abc import Callable
from enum import Enum
from typing import Generic, TypeVar

from . import _native
from ._errors import ClosedError, InvalidError
from ._objects import Edge, Node, Object
from ._scope import Scope

T = TypeVar("T")

# Python runs its signal handlers between calls, so this is the longest that Ctrl-C waits.
_SLICE_SECONDS = 0.05
_EVENTS_PER_TURN = 64


class EventKind(Enum):
    INSERTED = 1
    CHANGED = 2
    DELETED = 3
    LAPPED = 4
    """The watcher fell behind. The events that follow bring it up to date."""
    JOINED = 5
    LEFT = 6


_KINDS = {kind.value: kind for kind in EventKind}


class Event:
    """Something that has happened. It carries no values: read them from `object`, which may have changed again."""

    __slots__ = ("_graph", "_record")

    def __init__(self, graph: Scope, record: _native.Record) -> None:
        self._graph = graph
        self._record = record

    @property
    def kind(self) -> EventKind:
        return _KINDS[self._record.kind]

    @property
    def object(self) -> Object | None:
        """The node or edge; None for LAPPED, JOINED and LEFT."""
        return self.edge if self._record.is_edge else self.node

    @property
    def node(self) -> Node | None:
        return Node(self._graph, self._record) if self._record.handle and not self._record.is_edge else None

    @property
    def edge(self) -> Edge | None:
        return Edge(self._graph, self._record) if self._record.is_edge else None

    @property
    def name(self) -> str:
        """Of the node, or of the agent that joined or left."""
        return self._record.name

    @property
    def type(self) -> str:
        return self._record.type

    @property
    def attrs(self) -> list[str]:
        """The names of the attributes that were written or removed, or that a deleted node or edge had."""
        return self._record.names()

    @property
    def author(self) -> int:
        """The id of the agent that wrote, joined or left."""
        return self._record.agent

    @property
    def time_ns(self) -> int:
        """On the clock of time.monotonic_ns."""
        return self._record.time

    @property
    def listed(self) -> bool:
        """Whether it comes from a listing, for `existing` or after LAPPED, and not from one write."""
        return self._record.is_listed

    def __repr__(self) -> str:
        return f"<Event {self.kind.name} {self.object or self.name!r} {self.attrs} by agent {self.author}>"


class Watcher(Generic[T]):
    """A stream of events or conflicts, for `for`, `async for`, `next` or `poll`.

    Iteration ends when the watcher or its graph is closed, which any thread or task may do.
    """

    __slots__ = ("_given_this_turn", "_graph", "_handle", "_translate")

    def __init__(self, graph: Scope, handle: int, translate: Callable[[Scope, _native.Record], T]) -> None:
        self._graph = graph
        self._handle = handle
        self._translate = translate
        self._given_this_turn = 0

    def next(self, timeout: float | None = None) -> T | None:
        """Waits for the next event, or gives None after `timeout` seconds."""
        remaining = math.inf if timeout is None else timeout
        if math.isnan(remaining):
            raise InvalidError("the timeout is not a number")
        deadline = time.monotonic() + remaining
        while not (records := self._take(int(max(0, min(remaining, _SLICE_SECONDS)) * 1e9), 1)):
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                return None
        return self._translate(self._graph, records[0])

    def poll(self, most: int = 1024) -> list[T]:
        """The events that are ready. It never sleeps."""
        if most < 1:
            raise InvalidError("most must be at least 1")
        return [self._translate(self._graph, record) for record in self._take(0, most)]

    def fileno(self) -> int:
        """A descriptor that is readable while `poll` has something to say. Unregister it before `close`."""
        return _native.watcher_fd(self._open_handle())

    def close(self) -> None:
        handle, self._handle = self._handle, 0
        if handle:
            _native.watcher_close(handle)

    __del__ = close

    def __enter__(self) -> Watcher[T]:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Watcher[T]:
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Watcher[T]:
        return self

    def __next__(self) -> T:
        try:
            while not (records := self._take(int(_SLICE_SECONDS * 1e9), 1)):
                pass
        except ClosedError:
            raise StopIteration from None
        return self._translate(self._graph, records[0])

    def __aiter__(self) -> Watcher[T]:
        return self

    async def __anext__(self) -> T:
        """Cancelling it loses no event."""
        # A busy graph always has an event ready, and would starve the other tasks.
        if self._given_this_turn >= _EVENTS_PER_TURN:
            self._given_this_turn = 0
            await asyncio.sleep(0)
        try:
            while not (records := self._take(0, 1)):
                self._given_this_turn = 0
                await self._readable()
        except ClosedError:
            raise StopAsyncIteration from None
        self._given_this_turn += 1
        return self._translate(self._graph, records[0])

    async def _readable(self) -> None:
        loop = asyncio.get_running_loop()
        ready = asyncio.Event()
        # The loop gets a descriptor of its own, which stays open and readable if the watcher is closed meanwhile.
        descriptor = os.dup(self.fileno())
        try:
            loop.add_reader(descriptor, ready.set)
            await ready.wait()
        finally:
            loop.remove_reader(descriptor)
            os.close(descriptor)

    def _open_handle(self) -> int:
        if not self._handle:
            raise ClosedError("the watcher is closed")
        return self._handle

    def _take(self, timeout_ns: int, most: int) -> list[_native.Record]:
        try:
            return _native.watcher_next(self._open_handle(), timeout_ns, most)
        except InvalidError:
            self._open_handle()  # another thread may have closed it just before the call
            raise
