"""An exception for each status of the C interface."""


class Error(RuntimeError):
    """The base of the library's exceptions. A call that raises one has changed nothing."""


class NotFoundError(Error, KeyError):
    """There is no such node, edge, attribute or path of frames, or it has been deleted."""

    def __str__(self) -> str:
        # KeyError would put the message in quotes.
        return RuntimeError.__str__(self)


class ExistsError(Error):
    """The name or id is taken."""


class WrongTypeError(Error, TypeError):
    """The attribute has another type, or the value has none that a graph can hold."""


class ReadOnlyError(Error):
    """A write in a view."""


class FullError(Error):
    """The segment has no room."""


class ConflictError(Error):
    """What a transaction read has changed."""


class RevokedError(Error):
    """A view had to make room for writers."""


class ClosedError(Error):
    """The graph or watcher has been closed."""


class InvalidError(Error, ValueError):
    """A bad argument."""


class LimitError(Error, ValueError):
    """Past a stated limit."""


class NoGraphError(Error):
    """There is no graph of that name."""


class InUseError(Error):
    """The agent id is taken, or the graph has agents."""


class RefusedError(Error):
    """The file is not a segment that can be trusted."""


class DamagedError(Error):
    """The segment holds what no agent could have written."""


class UnlinkedError(Error):
    """The segment's file has been removed or replaced."""


class ForkedError(Error):
    """The library is used in a forked child."""


class FormatError(Error, ValueError):
    """A file is not what it should be."""


class StrategyError(Error):
    """The graph has another strategy."""


class NotOwnerError(Error):
    """Another host owns the attribute."""


class CycleError(Error):
    """The frames form, or would form, a loop."""


_FORKED = 20
_SYSTEM = 22
_BY_STATUS: dict[int, type[Error]] = {
    1: NotFoundError,
    2: ExistsError,
    3: WrongTypeError,
    4: ReadOnlyError,
    5: FullError,
    6: ConflictError,
    7: RevokedError,
    8: ClosedError,
    9: InvalidError,
    10: LimitError,
    11: NoGraphError,
    12: InUseError,
    13: RefusedError,
    14: DamagedError,
    15: UnlinkedError,
    21: FormatError,
    23: StrategyError,
    24: NotOwnerError,
    25: CycleError,
}


def from_status(status: int, message: str, errno: int) -> Exception:
    if status == _SYSTEM:
        return OSError(errno, message)
    if status == _FORKED:
        return ForkedError(
            "shmgraph cannot be used in a process that was forked after it was imported: start the process "
            'with the "spawn" method, as by multiprocessing.get_context("spawn"), and open the graph there'
        )
    return _BY_STATUS.get(status, Error)(message)
