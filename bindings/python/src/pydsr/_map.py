from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import Any

from shmgraph._native import Record, dsr_attr_code
from shmgraph._values import ABSENT

from ._attribute import Attribute, Held
from ._conversions import convert, text

# A name's code never changes once it has one.
_registered_code = cache(dsr_attr_code)
_new = object.__new__


class MapStringAttribute:
    """The attributes of a Node or Edge, by sorted name. One that is looked up is live; one that is set is copied."""

    # `_base` is the record as it was last read or written. `_touched` has what was looked up or set since it was
    # read, with None for what was deleted. The library works out the changes from the two.
    # Even a look-up changes `_touched`, and a callback's thread may make one, so loops go over a copy of it.
    __slots__ = ("_base", "_touched")

    def __init__(self) -> None:
        self._base: Record | None = None
        self._touched: dict[str, Attribute | None] = {}

    def __getitem__(self, name: str) -> Attribute:
        touched, base = self._touched, self._base
        if name not in touched and base is not None and (field := base.field(name)) is not None:
            read = _new(Attribute)
            read._code, data, read._timestamp, read._agent_id = field
            read._data = Held(base, name) if data is None else data
            touched.setdefault(name, read)
        attribute = touched.get(name)
        if attribute is None:
            raise KeyError(text(name))
        return attribute

    def __setitem__(self, name: str, attribute: Attribute) -> None:
        if not isinstance(attribute, Attribute):
            raise TypeError(f"attrs holds Attribute objects, not {type(attribute).__name__}")
        code, data = attribute._code, attribute._frozen()
        wanted = _registered_code(name, code)
        self._touched[name] = attribute._with(wanted, data if wanted == code else convert(code, data, wanted, name))

    def __delitem__(self, name: str) -> None:
        if text(name) not in self:
            raise KeyError(name)
        self._touched[name] = None

    def __contains__(self, name: object) -> bool:
        if not isinstance(name, str):
            return False
        if name in self._touched:
            return self._touched[name] is not None
        return self._base is not None and self._base.field(name) is not None

    def __len__(self) -> int:
        return len(self._names())

    def __iter__(self) -> Iterator[str]:
        return iter(self._names())

    def items(self) -> list[tuple[str, Attribute]]:
        return [(name, self[name]) for name in self._names()]

    def __repr__(self) -> str:
        return f"MapStringAttribute({dict(self.items())})"

    def _names(self) -> list[str]:
        names = self._base.names() if self._base else []
        if not self._touched:
            return names
        return sorted(name for name in {*names, *self._touched} if self._touched.get(name, True) is not None)

    def _draft(self) -> tuple[Record | None, list[tuple[str, int, Any, int]]]:
        rows: list[tuple[str, int, Any, int]] = []
        for name, attribute in self._touched.copy().items():
            if attribute is None:
                rows.append((name, ABSENT, None, 0))
            elif type(attribute._data) is not Held:
                rows.append((name, attribute._code, attribute._data, attribute._timestamp))
        return self._base, rows

    def _whole(self) -> list[tuple[str, int, Any, int]]:
        return [(name, attribute._code, attribute._frozen(), attribute._timestamp) for name, attribute in self.items()]

    def _clone(self) -> MapStringAttribute:
        clone = MapStringAttribute()
        clone._base = self._base
        for name, attribute in self._touched.copy().items():
            if attribute is None:
                clone._touched[name] = None
            elif type(attribute._data) is not Held:
                clone._touched[name] = attribute._with(attribute._code, attribute._frozen())
        return clone

    def _replace(self, other: MapStringAttribute) -> None:
        if not isinstance(other, MapStringAttribute):
            raise TypeError(f"attrs is a MapStringAttribute, not {type(other).__name__}")
        if other is not self:
            copies = {name: attribute._with(attribute._code, attribute._frozen()) for name, attribute in other.items()}
            self._touched = {**dict.fromkeys([*self._names(), *self._touched]), **copies}


def attrs_of(record: Record) -> MapStringAttribute:
    attrs = _new(MapStringAttribute)
    attrs._base = record
    attrs._touched = {}
    return attrs
