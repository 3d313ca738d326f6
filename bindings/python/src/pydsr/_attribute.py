from __future__ import annotations

from time import time_ns
from typing import Any, ClassVar, NamedTuple

import numpy as np

from shmgraph._native import Record
from shmgraph._values import ITEM_TYPES

from ._conversions import assign, classify, unsigned


class Held(NamedTuple):
    """A large list that the library keeps for a record, and that nobody has read yet."""

    record: Record
    name: str


class Attribute:
    """A value, with when it was set and by which agent."""

    # A list is Held or bytes, which copies can share, until `value` hands it out as an array of its own.
    __slots__ = ("_agent_id", "_code", "_data", "_timestamp")
    _code: int
    _data: Any
    _timestamp: int
    _agent_id: int

    _last_graph_agent_id: ClassVar[int] = 0

    def __init__(self, value: Any, *numbers: int, timestamp: int | None = None, agent_id: int | None = None) -> None:
        """Attribute(value), Attribute(value, agent_id) or Attribute(value, timestamp, agent_id)."""
        if numbers and agent_id is None:
            agent_id, numbers = numbers[-1], numbers[:-1]
        if numbers:
            if len(numbers) > 1 or timestamp is not None:
                raise TypeError("Attribute takes (value), (value, agent_id) or (value, timestamp, agent_id)")
            timestamp = numbers[0]
        self._code, self._data = classify(value)
        self._timestamp = time_ns() if timestamp is None else unsigned(timestamp, 64)
        self._agent_id = self._last_graph_agent_id if agent_id is None else unsigned(agent_id, 32)

    @property
    def value(self) -> Any:
        """A str, bool, int or float; or a flat array, through which the attribute can be changed."""
        data = self._data
        item_type = ITEM_TYPES.get(self._code)
        if item_type is None:
            return data
        if not isinstance(data, np.ndarray):
            items = data.record.read_held(data.name) if isinstance(data, Held) else bytearray(data)
            data = self._data = np.frombuffer(items, item_type)
        return data[:]

    @value.setter
    def value(self, value: Any) -> None:
        self._data = assign(value, self._code)
        self._timestamp = time_ns()
        self._agent_id = self._last_graph_agent_id

    @property
    def timestamp(self) -> int:
        """In ns since the Unix epoch."""
        return self._timestamp

    @property
    def agent_id(self) -> int:
        return self._agent_id

    def __repr__(self) -> str:
        return f"Attribute({self.value!r}, timestamp={self._timestamp}, agent_id={self._agent_id})"

    def _frozen(self) -> Any:
        """The data in a form that nothing else can change."""
        data = self._data
        if isinstance(data, Held):
            return bytes(data.record.read_held(data.name))
        return data.tobytes() if isinstance(data, np.ndarray) else data

    def _with(self, code: int, data: Any) -> Attribute:
        copy = object.__new__(Attribute)
        copy._code, copy._data, copy._timestamp, copy._agent_id = code, data, self._timestamp, self._agent_id
        return copy
