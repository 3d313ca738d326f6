"""RoboComp's pydsr, on shmgraph. docs/moving-from-dsr.md lists the differences."""

from . import signals
from ._attribute import Attribute
from ._copies import Edge, MapStringEdge, Node, register_edge_type, register_node_type
from ._graph import DSRGraph, SyncMode
from ._history import ChangeInfo, GHistory, Oper
from ._map import MapStringAttribute
from ._transforms import inner_api, rt_api

CRDT = SyncMode.CRDT
LWW = SyncMode.LWW

__all__ = [
    "CRDT",
    "LWW",
    "Attribute",
    "ChangeInfo",
    "DSRGraph",
    "Edge",
    "GHistory",
    "MapStringAttribute",
    "MapStringEdge",
    "Node",
    "Oper",
    "SyncMode",
    "inner_api",
    "register_edge_type",
    "register_node_type",
    "rt_api",
    "signals",
]
