"""A world model that the agent processes of a robot share, in shared memory.

    with shmgraph.Graph() as g:
        base = g.insert_node("base", "robot", speed=0.0)
        base["speed"] = 0.4

Poses are in `shmgraph.rt`, and camera frames in `shmgraph.camera`.
"""

from . import camera, rt
from ._conflicts import Conflict, ConflictKind, Write
from ._errors import (
    ClosedError,
    ConflictError,
    CycleError,
    DamagedError,
    Error,
    ExistsError,
    ForkedError,
    FormatError,
    FullError,
    InUseError,
    InvalidError,
    LimitError,
    NoGraphError,
    NotFoundError,
    NotOwnerError,
    ReadOnlyError,
    RefusedError,
    RevokedError,
    StrategyError,
    UnlinkedError,
    WrongTypeError,
)
from ._graph import Agent, Graph, Stats, destroy
from ._key import Key
from ._loan import Loan
from ._objects import Edge, Node, Object, Stamp
from ._scope import Scope, Transaction
from ._watch import Event, EventKind, Watcher

__all__ = [
    "Agent",
    "ClosedError",
    "Conflict",
    "ConflictError",
    "ConflictKind",
    "CycleError",
    "DamagedError",
    "Edge",
    "Error",
    "Event",
    "EventKind",
    "ExistsError",
    "ForkedError",
    "FormatError",
    "FullError",
    "Graph",
    "InUseError",
    "InvalidError",
    "Key",
    "LimitError",
    "Loan",
    "NoGraphError",
    "Node",
    "NotFoundError",
    "NotOwnerError",
    "Object",
    "ReadOnlyError",
    "RefusedError",
    "RevokedError",
    "Scope",
    "Stamp",
    "Stats",
    "StrategyError",
    "Transaction",
    "UnlinkedError",
    "Watcher",
    "Write",
    "WrongTypeError",
    "camera",
    "destroy",
    "rt",
]
