"""For mypy, not pytest: what a user's type checker infers, and what it refuses. An ignore that is not needed fails."""

import numpy as np
from numpy.typing import NDArray
from typing_extensions import assert_type

from shmgraph import Conflict, Edge, Event, Graph, Key, Node

SPEED = Key.float32("speed")
POSITION = Key.vec3("position")


async def agent(g: Graph, base: Node, edge: Edge) -> None:
    assert_type(base[SPEED], float)
    assert_type(base.get(SPEED), float | None)
    assert_type(base[POSITION], NDArray[np.float32])
    assert_type(g.update(lambda tx: tx.bind(edge)), Edge)
    assert_type(g.watch_conflicts().next(1), Conflict | None)
    async for event in g.watch(attrs=[SPEED, "state"]):
        assert_type(event, Event)

    base[SPEED] = 1
    base[POSITION] = (1, 2, 3)
    base.update({SPEED: 1, "state": "idle"}, mass=2.0)
    base[SPEED].upper()  # type: ignore[attr-defined]
    Graph(strategy="crdt")  # type: ignore[arg-type]
