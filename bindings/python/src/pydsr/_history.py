"""GHistory, on the files of `shmgraph record`."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from shmgraph import _native
from shmgraph._native import Record

from ._copies import Edge, Node, edge_of, expect, node_of
from ._graph import DSRGraph, file_errors
from .signals import DELETE_EDGE, DELETE_NODE

FilePath: TypeAlias = str | os.PathLike[str]


class Oper(int):
    """What a change did: UPDATE_NODE, UPDATE_EDGE, DELETE_EDGE or DELETE_NODE, by its number in `signals`."""


class ChangeInfo(NamedTuple):
    op: Oper
    agent_id: int
    node_or_from_id: int
    maybe_to_id: int
    timestamp: int
    maybe_edge_type: str


class GHistory:
    """Records a graph's changes, and reads them back. As in DSR it has no constructor; see `of`."""

    __slots__ = ("__weakref__", "_file", "_graph", "_stop")
    _graph: DSRGraph
    _stop: Callable[[], object] | None

    def __init__(self, *args: object, **keywords: object) -> None:
        raise TypeError("GHistory has no constructor: use GHistory.of(graph)")

    @staticmethod
    def of(graph: DSRGraph) -> GHistory:
        expect(DSRGraph, graph)
        history = object.__new__(GHistory)
        history._graph, history._stop = graph, None
        return history

    def initialize(self) -> None:
        """Starts to record the graph as it is, and then its changes."""
        if self._stop is not None:
            raise RuntimeError("the history has been initialized already")
        with file_errors():
            file = tempfile.NamedTemporaryFile(prefix="pydsr-history-")  # noqa: SIM115
            recording = _native.dsr_record(self._graph._scope, os.fsencode(file.name))
        self._file = file
        self._stop = weakref.finalize(self, _native.dsr_stop_recording, recording)

    def save_file(self, path: FilePath) -> None:
        """Ends the recording, if it is still going, and writes it."""
        if self._stop is None:
            raise RuntimeError("there is no history to save: call initialize first")
        with file_errors():
            self._stop()
            shutil.copyfile(self._file.name, path)

    @staticmethod
    def read_file(path: FilePath) -> list[tuple[ChangeInfo, Node | Edge | None]]:
        """Each change, with the node or edge and the attributes that were written, or with None for a deletion."""
        with file_errors():
            return [(_info_of(record), _payload_of(record)) for record in _native.dsr_read_history(os.fsencode(path))]


def _info_of(record: Record) -> ChangeInfo:
    if record.is_edge:
        return ChangeInfo(Oper(record.kind), record.agent, record.source, record.target, record.time, record.type)
    return ChangeInfo(Oper(record.kind), record.agent, record.id, 0, record.time, "")


def _payload_of(record: Record) -> Node | Edge | None:
    if record.kind in (DELETE_EDGE, DELETE_NODE):
        return None
    return edge_of(record) if record.is_edge else node_of(record)
