"""Callbacks for changes to the graph. They run in order, on one thread for each graph."""

from __future__ import annotations

import atexit
import inspect
import sys
import threading
import weakref
from collections.abc import Callable
from enum import IntEnum
from typing import Any, get_args, get_origin

from shmgraph import ClosedError, InvalidError, _native
from shmgraph._native import Record

from ._copies import Edge, Node, edge_of, expect, node_of
from ._graph import DSRGraph


class signal_type(IntEnum):  # noqa: N801
    UPDATE_NODE = 0
    UPDATE_NODE_ATTR = 1
    UPDATE_EDGE = 2
    UPDATE_EDGE_ATTR = 3
    DELETE_EDGE = 4
    DELETE_NODE = 5
    DELETE_NODE_OBJ = 6
    DELETE_EDGE_OBJ = 7


UPDATE_NODE = signal_type.UPDATE_NODE
UPDATE_NODE_ATTR = signal_type.UPDATE_NODE_ATTR
UPDATE_EDGE = signal_type.UPDATE_EDGE
UPDATE_EDGE_ATTR = signal_type.UPDATE_EDGE_ATTR
DELETE_EDGE = signal_type.DELETE_EDGE
DELETE_NODE = signal_type.DELETE_NODE
DELETE_NODE_OBJ = signal_type.DELETE_NODE_OBJ
DELETE_EDGE_OBJ = signal_type.DELETE_EDGE_OBJ

_Callback = Callable[..., object]

_ANNOTATIONS: dict[signal_type, list[Any]] = {
    UPDATE_NODE: [int, str],
    UPDATE_NODE_ATTR: [int, [str]],
    UPDATE_EDGE: [int, int, str],
    UPDATE_EDGE_ATTR: [int, int, str, [str]],
    DELETE_EDGE: [int, int, str],
    DELETE_NODE: [int],
    DELETE_NODE_OBJ: [Node],
    DELETE_EDGE_OBJ: [Edge],
}
_ARGUMENTS: dict[int, Callable[[Record], tuple[Any, ...]]] = {
    UPDATE_NODE: lambda signal: (signal.id, signal.type),
    UPDATE_NODE_ATTR: lambda signal: (signal.id, signal.names()),
    UPDATE_EDGE: lambda signal: (signal.source, signal.target, signal.type),
    UPDATE_EDGE_ATTR: lambda signal: (signal.source, signal.target, signal.type, signal.names()),
    DELETE_EDGE: lambda signal: (signal.source, signal.target, signal.type),
    DELETE_NODE: lambda signal: (signal.id,),
    DELETE_NODE_OBJ: lambda signal: (node_of(signal),),
    DELETE_EDGE_OBJ: lambda signal: (edge_of(signal),),
}
_FOREVER = -1
_CHANGES_PER_CALL = 256
_EXIT_WAIT_SECONDS = 1.0


class _Dispatcher:
    """It does not refer to its graph, so that the graph can go; that ends the thread."""

    def __init__(self, graph: DSRGraph) -> None:
        self._watcher = _native.dsr_watch(graph._scope)
        self._callbacks: dict[int, tuple[_Callback, ...]] = {}
        self._thread = threading.Thread(target=self._run, name="pydsr signals", daemon=True)
        self._thread.start()

    def add(self, kind: signal_type, callback: _Callback) -> None:
        if kind in (DELETE_NODE_OBJ, DELETE_EDGE_OBJ):
            _native.dsr_keep_deleted(self._watcher)
        self._callbacks[kind] = (*self._callbacks.get(kind, ()), callback)

    def stop(self) -> None:
        self._callbacks = {}
        _native.watcher_close(self._watcher)
        self._thread.join(_EXIT_WAIT_SECONDS)

    def _run(self) -> None:
        try:
            while True:
                for signal in _native.watcher_next(self._watcher, _FOREVER, _CHANGES_PER_CALL):
                    self._deliver(signal)
        except (ClosedError, InvalidError):
            pass  # the graph or the watcher has been closed
        finally:
            _native.watcher_close(self._watcher)

    def _deliver(self, signal: Record) -> None:
        for callback in self._callbacks.get(signal.kind, ()):
            try:
                callback(*_ARGUMENTS[signal.kind](signal))
            except BaseException:  # noqa: BLE001 - one callback's failure must not end the others' signals
                threading.excepthook(threading.ExceptHookArgs((*sys.exc_info(), self._thread)))


_dispatchers: weakref.WeakKeyDictionary[DSRGraph, _Dispatcher] = weakref.WeakKeyDictionary()
_connecting = threading.Lock()


def connect(graph: DSRGraph, kind: signal_type, callback: _Callback, /) -> None:
    """Calls back for every signal of this kind, for as long as the graph is open.

    The callback's parameters must be annotated with the signal's types.
    """
    expect(DSRGraph, graph)
    expect(signal_type, kind)
    annotations = _annotations_of(callback)
    if annotations not in _ANNOTATIONS.values():
        raise TypeError(f"the parameters of {callback!r} are not annotated like any signal; {_shape_of(kind)}")
    if annotations != _ANNOTATIONS[kind]:
        raise RuntimeError(f"{callback!r} is shaped for another signal; {_shape_of(kind)}")
    _native.identify(graph._scope)  # raises in a forked child, which has no dispatcher's thread
    with _connecting:
        if graph not in _dispatchers:
            _dispatchers[graph] = _Dispatcher(graph)
        _dispatchers[graph].add(kind, callback)


def _annotations_of(callback: _Callback) -> list[Any]:
    try:
        parameters = inspect.signature(callback, eval_str=True).parameters.values()
    except (NameError, ValueError) as error:
        raise TypeError(f"cannot read the annotations of {callback!r}: {error}") from error
    annotations = [parameter.annotation for parameter in parameters]
    return [list(get_args(each)) if get_origin(each) is list else each for each in annotations]


def _shape_of(kind: signal_type) -> str:
    names = ("[str]" if isinstance(each, list) else each.__name__ for each in _ANNOTATIONS[kind])
    return f"{kind.name} needs ({', '.join(names)})"


@atexit.register
def _stop_all() -> None:
    """No callback may run while the interpreter takes itself apart."""
    for dispatcher in list(_dispatchers.values()):
        dispatcher.stop()
