import numpy as np
import pytest

import shmgraph

SHAPE = (480, 640, 3)


def address(array):
    return array.__array_interface__["data"][0]


def churn(node):
    for value in range(2, 30):
        node["rgb"] = np.full(SHAPE, value, np.uint8)


def test_a_view_is_read_only_shared_memory(base):
    base["rgb"] = np.ones(SHAPE, np.uint8)
    image = base.view("rgb", SHAPE)
    assert image.shape == SHAPE
    assert address(image) == address(base.view("rgb"))
    with pytest.raises(ValueError, match="read-only"):
        image[0] = 0
    with pytest.raises(ValueError, match="WRITEABLE"):
        image.flags.writeable = True


def test_a_slice_of_a_view_outlives_writes_deletion_and_close(g, base, other):
    base["rgb"] = np.ones(SHAPE, np.uint8)
    red = other.node("base").view("rgb", SHAPE)[..., 0]
    other.close()
    churn(base)
    g.delete(base)
    churn(g.insert_node("next", "robot"))
    assert (red == 1).all()
    assert len(g.agents()) == 2
    del red
    assert len(g.agents()) == 1


def test_dropped_views_give_their_pins_back(base):
    base["rgb"] = bytes(100_000)
    with pytest.raises((shmgraph.LimitError, shmgraph.FullError)):
        [base.view("rgb") for _ in range(1025)]
    for _ in range(3000):
        assert base.view("rgb").size == 100_000


def test_views_of_other_types(base):
    base.update(depth=np.array([1, 1000], np.uint16).view(np.uint8), cloud=[1.0, 2.0], empty=b"", speed=1.0)
    assert base.view("depth", dtype=np.uint16).tolist() == [1, 1000]
    assert base.view("cloud").tolist() == [1.0, 2.0]
    assert base.view("empty").size == 0
    for key in ("speed", shmgraph.Key.bytes("cloud")):
        with pytest.raises(shmgraph.WrongTypeError):
            base.view(key)


@pytest.mark.parametrize(("dtype", "type_"), [(np.uint8, "bytes"), (np.float32, "float32s"), (np.uint16, "bytes")])
def test_a_loan_is_published_in_place(g, base, dtype, type_):
    with g.borrow("rgb", SHAPE, dtype) as loan:
        loan.array[:] = 7
        filled = address(loan.array)
        loan.publish(base, frame=1)
        with pytest.raises(shmgraph.InvalidError, match="published"):
            loan.array[:] = 8
    image = base.view("rgb", SHAPE, dtype)
    assert (address(image), base["frame"], base.type_of("rgb")) == (filled, 1, type_)
    assert (image == 7).all()


def test_a_loan_that_could_still_be_written_is_not_published(g, base):
    with g.borrow("rgb", SHAPE) as loan:
        row = loan.array[0]
        with pytest.raises(BufferError, match="del it"):
            loan.publish(base)
        assert "rgb" not in base
        del row
        loan.publish(base)
    assert "rgb" in base


def test_an_array_keeps_a_released_loan_to_itself(g, base):
    with g.borrow("rgb", SHAPE) as loan:
        array = loan.array
        array[:] = 1
    churn(base)
    assert (array == 1).all()


def test_a_loan_survives_a_transaction_that_runs_again(g, base):
    loan = g.borrow("rgb", SHAPE)
    loan.array[:] = 7
    base["frame"] = 0

    def publish(tx):
        node = tx.bind(base)
        frame = node["frame"]
        if frame == 0:
            base["frame"] = 1
        loan.publish(node, frame=frame + 1)

    g.update(publish)
    loan.release()
    assert base["frame"] == 2
    assert (base["rgb"] == 7).all()


def test_a_loan_released_inside_a_transaction_lasts_until_the_commit(g, base):
    scratch = g.insert_node("scratch", "robot")
    with g.transaction() as tx:
        with g.borrow("rgb", SHAPE) as loan:
            loan.array[:] = 1
            loan.publish(tx.bind(base))
        churn(scratch)
    assert (base["rgb"] == 1).all()


@pytest.mark.parametrize(("shape", "dtype"), [((-1, -1), np.uint8), (2**40, np.uint8), (4, object)])
def test_a_bad_loan_is_refused(g, shape, dtype):
    with pytest.raises(shmgraph.Error):
        g.borrow("rgb", shape, dtype)
