from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native
from ._errors import InvalidError, WrongTypeError
from ._key import Key
from ._objects import Name, Object, Values, merged
from ._scope import Transaction
from ._values import BYTES, FLOAT32S, ITEM_TYPES, UINT64S


class Loan:
    """Shared memory to fill in place and publish, from Graph.borrow. It starts with whatever was in that memory."""

    __slots__ = ("_dtype", "_graph", "_memory", "_shape")

    def __init__(self, graph: _native.Scope, key: Name, shape: int | tuple[int, ...], dtype: DTypeLike) -> None:
        self._graph = graph
        self._shape = tuple(map(operator.index, shape if isinstance(shape, tuple) else (shape,)))
        self._dtype = np.dtype(dtype)
        if self._dtype.hasobject:
            raise WrongTypeError("Python objects cannot be shared")
        if min(self._shape, default=0) < 0:
            raise InvalidError(f"the shape {shape} has a negative length")
        natural = next((type_ for type_ in (FLOAT32S, UINT64S) if ITEM_TYPES[type_] == self._dtype), BYTES)
        type_ = key._type if isinstance(key, Key) else natural
        if type_ not in (natural, BYTES):
            raise WrongTypeError(f"{key} cannot be borrowed as {self._dtype}")
        size = math.prod(self._shape) * self._dtype.itemsize
        self._memory: _native.Loan | None = _native.Loan(graph, key, type_, size)

    @property
    def array(self) -> NDArray[Any]:
        """The memory, to fill. No reference to the array may remain at `publish`."""
        return np.frombuffer(self._held().memory(), self._dtype).reshape(self._shape)

    def publish(self, target: Object, values: Values = (), /, **by_keyword: Any) -> None:
        """Makes the memory the attribute's value, at the same instant as the other attributes given."""
        memory = self._held()
        memory.publish(target, merged(values, by_keyword))
        if isinstance(target._scope, Transaction) and target._scope._loans is not None:
            target._scope._loans.append(memory)

    def release(self) -> None:
        """Gives the memory back unless it was published, as soon as no array is over it."""
        self._memory = None

    def __enter__(self) -> Loan:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def _held(self) -> _native.Loan:
        if self._memory is None:
            raise InvalidError("the loan has been released")
        return self._memory
