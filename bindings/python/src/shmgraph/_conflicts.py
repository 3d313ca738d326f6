"""Conflicts between hosts."""

from dataclasses import dataclass
from enum import Enum
from typing import Any

from . import _native


class ConflictKind(Enum):
    FORK = 1
    STALE = 2
    OVERTAKEN = 3
    ORPHANED = 4
    RETYPED = 5


@dataclass(frozen=True, slots=True, eq=False)
class Write:
    """One side of a conflict."""

    host: str
    site: int
    author: int
    values: dict[str, Any]
    """The values in dispute. None stands for a removal."""
    read: list[str]
    """The attributes that the write depended on."""


@dataclass(frozen=True, slots=True, eq=False)
class Conflict:
    id: int
    kind: ConflictKind
    type: str
    name: str
    """Of the node, or of the node that the edge leaves."""
    target_name: str | None
    """Of the node that the edge enters; None for a conflict on a node."""
    lost: Write
    shown: list[Write]


def conflict_of(record: _native.Record) -> Conflict:
    target, *sides = record.nested()
    lost, *shown = (Write(side.name, side.id, side.agent, side.values(), side.nested()[0].names()) for side in sides)
    target_name = target.name if record.is_edge else None
    return Conflict(record.id, ConflictKind(record.kind), record.type, record.name, target_name, lost, shown)
