from __future__ import annotations

import builtins
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import _native, _values

T = TypeVar("T")


class Key(_native.Key, Generic[T]):
    """An attribute's name with its type, such as `Key.float32("speed")`.

    It stands wherever a name does. It fixes the type of a new attribute, checks that of one that is read,
    and tells a type checker what is read.
    """

    __slots__ = ()

    def __repr__(self) -> str:
        return f"Key.{_values.TYPE_NAMES[self._type]}({self.name!r})"

    def __reduce__(self) -> tuple[object, ...]:
        return Key, (self.name, self._type)

    @staticmethod
    def string(name: str) -> Key[str]:
        return Key(name, _values.STRING)

    @staticmethod
    def bool(name: str) -> Key[builtins.bool]:
        return Key(name, _values.BOOL)

    @staticmethod
    def int32(name: str) -> Key[int]:
        return Key(name, _values.INT32)

    @staticmethod
    def uint32(name: str) -> Key[int]:
        return Key(name, _values.UINT32)

    @staticmethod
    def uint64(name: str) -> Key[int]:
        return Key(name, _values.UINT64)

    @staticmethod
    def float32(name: str) -> Key[float]:
        return Key(name, _values.FLOAT32)

    @staticmethod
    def float64(name: str) -> Key[float]:
        return Key(name, _values.FLOAT64)

    @staticmethod
    def bytes(name: str) -> Key[NDArray[np.uint8]]:
        return Key(name, _values.BYTES)

    @staticmethod
    def uint64s(name: str) -> Key[NDArray[np.uint64]]:
        return Key(name, _values.UINT64S)

    @staticmethod
    def float32s(name: str) -> Key[NDArray[np.float32]]:
        return Key(name, _values.FLOAT32S)

    @staticmethod
    def vec2(name: str) -> Key[NDArray[np.float32]]:
        return Key(name, _values.VEC2)

    @staticmethod
    def vec3(name: str) -> Key[NDArray[np.float32]]:
        return Key(name, _values.VEC3)

    @staticmethod
    def vec4(name: str) -> Key[NDArray[np.float32]]:
        return Key(name, _values.VEC4)

    @staticmethod
    def vec6(name: str) -> Key[NDArray[np.float32]]:
        return Key(name, _values.VEC6)
