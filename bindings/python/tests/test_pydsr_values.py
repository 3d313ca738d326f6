"""The rows on which code a value gets, and what it converts to. Codes are read back from the graph."""

import itertools

import numpy as np
import pytest

import shmgraph
from pydsr import Attribute, Node
from shmgraph._values import TYPE_NAMES

KEYS = [getattr(shmgraph.Key, type_)(f"of_{type_}") for type_ in TYPE_NAMES]
SAMPLES = ["", 0, 0.0, [], False, b"", 0, 0, 0.0, [], [0] * 2, [0] * 3, [0] * 4, [0] * 6]
VECTORS = {10, 11, 12, 13}
fresh_names = (f"unregistered_{number}" for number in itertools.count())

# value, its code, the other codes that `attrs[name] =` takes it for, and all that `.value =` takes it for
ROWS = [
    ("text", 0, set(), {0}),
    (b"bytes", 0, set(), {0}),
    (True, 4, set(), {4}),
    (0, 7, {1, 6}, {1, 6, 7}),
    (2**64 - 1, 7, {1, 6}, {1, 6, 7}),
    (-(2**31), 1, set(), {1}),
    (1.0, 8, {2}, {2, 8}),
    (np.float64(1), 8, {2}, {2, 8}),
    ([0, 0, 0], 5, {9}, {5, 9}),
    ((255,), 5, {9}, {5, 9}),
    ([], 5, {9}, {5, 9}),
    (np.zeros((2, 2), np.uint8), 5, {9}, {5}),
    (np.array([1, 2], np.int32), 5, {9}, {5, 9}),
    ([0, 256], 9, set(), {9}),
    (np.zeros((2, 2), np.uint64), 9, set(), {9}),
    (np.array([256]), 9, set(), {9}),
    ([0, 0, 0.5], 3, VECTORS, {3, 11}),
    ((1, -1), 3, VECTORS, {3, 10}),
    (np.zeros((2, 3), np.float32), 3, VECTORS, {3, 13}),
    (np.zeros(4), 3, VECTORS, {3, 12}),
    (np.array([-1]), 3, VECTORS, {3}),
]


@pytest.fixture
def stored(dsr):
    """A node with an attribute of each code."""
    with shmgraph.Graph() as g:
        yield g.insert_node("all", "object", dict(zip(KEYS, SAMPLES, strict=True)))


def codes_that_take(dsr, stored, write):
    taken = set()
    for code, key in enumerate(KEYS):
        node = dsr.get_node("all")
        try:
            write(node.attrs, key.name)
        except TypeError:
            continue
        assert dsr.update_node(node)
        assert stored.type_of(key.name) == TYPE_NAMES[code]
        taken.add(code)
    return taken


@pytest.mark.parametrize(("value", "code", "converted", "assignable"), ROWS, ids=[repr(row[0]) for row in ROWS])
def test_row(dsr, stored, value, code, converted, assignable):
    name, node = next(fresh_names), dsr.get_node("all")
    node.attrs[name] = Attribute(value, 11)
    dsr.update_node(node)
    assert stored.type_of(name) == TYPE_NAMES[code]
    assert codes_that_take(dsr, stored, lambda attrs, n: attrs.__setitem__(n, Attribute(value))) == {code, *converted}
    assert codes_that_take(dsr, stored, lambda attrs, n: setattr(attrs[n], "value", value)) == assignable


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("of_int32", 2**32 - 1, -1),
        ("of_uint32", 2**32 + 5, 5),
        ("of_float32", 0.1, float(np.float32(0.1))),
        ("of_string", b"caf\xc3\xa9", "café"),
        ("of_uint64s", [1, 2], [1, 2]),
        ("of_uint64s", [2**64 - 1, 1], [2**64 - 1, 1]),
        ("of_bytes", np.arange(4, dtype=np.uint8).reshape(2, 2).T, [0, 1, 2, 3]),
        ("of_vec3", [1.0, 2.0], [1, 2, 0]),
        ("of_vec2", [1.0, 2.0, 3.0], [1, 2]),
    ],
)
def test_converted_values(dsr, stored, name, value, read):
    node = dsr.get_node("all")
    node.attrs[name] = Attribute(value)
    dsr.update_node(node)
    for copy in (node, dsr.get_node("all")):
        assert np.asarray(copy.attrs[name].value).tolist() == read


def test_what_reading_gives(dsr, stored):
    attrs = dsr.get_node("all").attrs
    kinds = [getattr(value, "dtype", type(value)) for value in (attrs[key.name].value for key in KEYS)]
    assert kinds == [str, int, float, np.float32, bool, np.uint8, int, int, float, np.uint64, *[np.float32] * 4]


@pytest.mark.parametrize(
    "value", [None, {}, -(2**31) - 1, 2**64, [[1.0]], ["a"], np.zeros((2, 2)), np.eye(2, dtype=int)]
)
def test_refused_values(value):
    with pytest.raises(TypeError):
        Attribute(value, 1)


@pytest.mark.parametrize(
    ("name", "value"), [("pos_x", 1), ("level", 1.0), ("active", 1), ("rt_translation", [0, 0, 0])]
)
def test_a_name_of_dsr_has_its_code(name, value):
    with pytest.raises(TypeError, match=name):
        Node(1, "person").attrs[name] = Attribute(value, 1)


def test_another_name_keeps_the_code_that_it_first_got():
    name = next(fresh_names)
    Node(1, "person").attrs[name] = Attribute(1, 1)
    with pytest.raises(TypeError):
        Node(1, "person").attrs[name] = Attribute(-1, 1)
