import gc
import pickle
import sys
import time
from collections.abc import MutableMapping

import numpy as np
import pytest

import shmgraph
from shmgraph import Key


@pytest.mark.parametrize(
    ("value", "type_"),
    [
        ("añil\0\udcff", "string"),
        (True, "bool"),
        (np.False_, "bool"),
        (-(2**31), "int32"),
        (np.int64(7), "int32"),
        (2**31, "uint64"),
        (2**64 - 1, "uint64"),
        (np.uint32(2**32 - 1), "uint32"),
        (np.uint64(1), "uint64"),
        (0.1, "float64"),
        (np.float32(0.1), "float32"),
    ],
)
def test_a_new_scalar_takes_its_type_from_its_value(base, value, type_):
    base["x"] = value
    assert (base["x"], base.type_of("x"), base.copy()) == (value, type_, {"x": value})


@pytest.mark.parametrize(
    ("value", "type_", "items"),
    [
        (b"\0\xff", "bytes", [0, 255]),
        (memoryview(b"abcd")[::2], "bytes", [97, 99]),
        (np.arange(6, dtype=np.uint8).reshape(2, 3).T, "bytes", [0, 3, 1, 4, 2, 5]),
        ([1, 2.5], "float32s", [1, 2.5]),
        ((), "float32s", []),
        (np.array([0.5], ">f4"), "float32s", [0.5]),
        (np.arange(4.0)[::-2], "float32s", [3, 1]),
        (np.array([2**64 - 1], np.uint64), "uint64s", [2**64 - 1]),
    ],
)
def test_a_new_list_takes_its_type_from_its_value(base, value, type_, items):
    base["x"] = value
    assert (base["x"].tolist(), base.type_of("x"), base.copy()["x"].tolist()) == (items, type_, items)


@pytest.mark.parametrize("value", [None, {}, 1j, ["a"], [2**24 + 1], np.zeros(2, np.uint16), np.zeros(2, np.int64)])
def test_a_value_that_no_type_holds_exactly_is_refused(base, value):
    with pytest.raises(shmgraph.WrongTypeError, match="'x'"):
        base["x"] = value
    assert "x" not in base


@pytest.mark.parametrize(
    ("key", "good", "wrong", "too_large"),
    [
        (Key.int32("x"), -1, [1.0, True, "1"], [2**31, -(2**31) - 1, 10**30]),
        (Key.uint32("x"), 2**32 - 1, [1.0], [-1, 2**32]),
        (Key.uint64("x"), np.int8(3), [1.0], [-1, 2**64]),
        (Key.float32("x"), 3, [True, "1", [1.0]], [1e39, 10**400]),
        (Key.float64("x"), np.float32(0.5), [None], []),
        (Key.bool("x"), True, [1], []),
        (Key.string("x"), "", [b"a", 1], []),
        (Key.bytes("x"), [0, 255], ["a", [0.5], np.zeros(1, np.float32)], [[256], np.array([-1])]),
        (Key.uint64s("x"), [1, 2**64 - 1], [b"12345678", [1.0]], [[-1], [2**64]]),
        (Key.float32s("x"), np.arange(3), [b"1234", 1.0], [[1e39]]),
        (Key.vec3("x"), (1, 2, 3), [(1, 2), np.zeros(4, np.float32)], []),
    ],
    ids=lambda each: repr(each) if isinstance(each, Key) else "",
)
def test_an_attribute_keeps_its_type_and_takes_only_what_fits(base, key, good, wrong, too_large):
    base[key] = good
    base["x"] = good
    for error, values in ((shmgraph.WrongTypeError, wrong), (shmgraph.InvalidError, too_large)):
        for value in values:
            with pytest.raises(error, match="'x'"):
                base["x"] = value
    assert np.asarray(base[key], object).tolist() == np.asarray(good, object).tolist()
    assert repr(key) == f"Key.{base.type_of('x')}('x')"


def test_a_key_checks_the_type(base):
    base["x"] = 1.0
    with pytest.raises(shmgraph.WrongTypeError, match="float64, not float32"):
        base[Key.float32("x")]
    with pytest.raises(shmgraph.WrongTypeError):
        base[Key.float32("x")] = 1.0


def test_a_key_can_go_to_a_spawned_process():
    assert repr(pickle.loads(pickle.dumps(Key.vec3("x")))) == "Key.vec3('x')"


def test_a_node_is_a_mapping(base):
    assert isinstance(base, MutableMapping)
    assert base
    assert len(base) == 0
    base.update({"b": 2}, a=1)
    assert list(base) == ["a", "b"]
    assert dict(base) == dict(base.items()) == {"a": 1, "b": 2}
    assert list(base.values()) == [1, 2]
    assert (base.get("a"), base.get("c"), base.get("c", 3), base.pop("a")) == (1, None, 3, 1)
    for missing in (lambda: base["a"], lambda: base.__delitem__("a"), lambda: base.stamp("a")):
        with pytest.raises(KeyError):
            missing()
    with pytest.raises(TypeError):
        base[0]
    base.clear()
    assert base.copy() == {}


def test_update_writes_all_or_nothing(base):
    base.update(a=1, b=2)
    with pytest.raises(shmgraph.WrongTypeError):
        base.update(a=5, b="two")
    assert base.copy() == {"a": 1, "b": 2}
    base.update(a=None, b=3, absent=None)
    assert base.copy() == {"b": 3}


def test_a_stamp_tells_when_and_who(base, other):
    before = time.monotonic_ns()
    other.node("base")["x"] = 1
    assert before <= base.stamp("x").time_ns <= time.monotonic_ns()
    assert base.stamp("x").author == other.agent_id


@pytest.mark.parametrize("size", [3, 1 << 20])
def test_a_list_that_is_read_is_a_private_copy(base, size):
    base["x"] = np.ones(size, np.uint8)
    first, second = base["x"], base["x"]
    first[:] = 9
    assert second.sum() == base["x"].sum() == size


def test_calls_leak_no_python_objects(g, base):
    def work():
        base.update(n=1.0, s="text", v=[1.0], image=bytes(70_000))
        base["s"] = base["s"]
        base.copy(), base.view("image"), base["image"], base.get("none"), list(base), g.nodes()
        g.update(lambda tx: tx.delete(tx.set_edge("base", base, "has", w=[1.0])))
        with pytest.raises(shmgraph.WrongTypeError):
            base.update(v=[2.0], n="text")

    for _ in range(300):
        work()
    gc.collect()
    before = sys.getallocatedblocks()
    for _ in range(1000):
        work()
    gc.collect()
    assert sys.getallocatedblocks() - before < 300
