import pytest
from support import PATIENCE, REPOSITORY, run

import shmgraph


class Hosts:
    def __init__(self, carrier):
        self.carrier = carrier
        self.robot, self.desk = (shmgraph.Graph(name, host=name, strategy="mv") for name in ("robot", "desk"))
        task = self.robot.insert_node("task", "task", owner="nobody")
        self.robot.set_edge(task, self.robot.insert_node("arm", "arm"), "needs", owner="nobody")
        self.exchange()

    def exchange(self):
        for sender, receiver in (("robot", "desk"), ("desk", "robot")):
            run(self.carrier, sender, receiver)

    def fork(self, find):
        for graph in (self.robot, self.desk):
            find(graph)["owner"] = graph.name
        self.exchange()


@pytest.fixture(scope="module")
def carrier(tmp_path_factory):
    program = tmp_path_factory.mktemp("go") / "exchange"
    run("go", "build", "-o", program, "./bindings/c/tests/exchange", cwd=REPOSITORY)
    return program


@pytest.fixture
def hosts(carrier):
    return Hosts(carrier)


@pytest.mark.parametrize("take_lost", [False, True])
def test_a_fork_is_listed_and_resolved(hosts, take_lost):
    g = hosts.robot
    assert g.conflicts() == []
    hosts.fork(lambda graph: graph.node("task"))
    (conflict,) = g.conflicts()
    lost, (shown,) = conflict.lost, conflict.shown
    assert (conflict.kind, conflict.name, conflict.target_name) == (shmgraph.ConflictKind.FORK, "task", None)
    assert {lost.host, shown.host} == {"robot", "desk"}
    assert (lost.values, shown.values) == ({"owner": lost.host}, {"owner": shown.host})
    assert g.node("task")["owner"] == shown.host

    g.resolve(conflict, take_lost=take_lost, then=lambda tx: tx.node("task").update(settled=True))
    assert g.node("task").copy() == {"owner": (lost if take_lost else shown).host, "settled": True}
    assert g.conflicts() == []
    with pytest.raises(shmgraph.NotFoundError):
        g.resolve(conflict.id)


def test_a_conflict_on_an_edge_is_watched_and_survives_a_failed_resolution(hosts):
    g = hosts.desk
    with g.watch_conflicts() as watcher:
        hosts.fork(lambda graph: graph.edge("task", "arm", "needs"))
        conflict = watcher.next(PATIENCE)
    assert (conflict.name, conflict.target_name, conflict.type) == ("task", "arm", "needs")
    with pytest.raises(ZeroDivisionError):
        g.resolve(conflict, then=lambda tx: 1 / 0)
    assert [each.id for each in g.conflicts()] == [conflict.id]
