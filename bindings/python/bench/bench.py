"""Times both modules on the reference graph: 1,000 nodes, each with 10 attributes and 3 edges of 2.

A figure is the best of several passes over all the nodes, and includes the loop and the call of the timed function.
Arguments select the rows whose names contain them.
"""

import os
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

import pydsr
import shmgraph
from shmgraph import Key, camera, rt

NODES = 1000
NODES_PER_TYPE = 100
STRIDE = 387
PASSES = 30
SPEED = Key.float32("speed")
NODE_VALUES = {
    Key.int32("level"): 1,
    Key.uint32("count"): 2,
    Key.uint64("parent"): 3,
    SPEED: 4,
    "mass": 5.0,
    "visible": True,
    "moving": False,
    "color": "SteelBlue",
    "state": "idle",
    "position": [1, 2, 3],
}
EDGE_VALUES = {Key.float32("weight"): 1, "rank": 2}


def wanted(name: str) -> bool:
    return not sys.argv[1:] or any(word in name for word in sys.argv[1:])


def report(name: str, ns: float, target_ns: int = 0) -> None:
    print(
        f"{name:<58}{ns:>12,.0f} ns" + (f"  {ns / target_ns:.2f} of the {target_ns:,} ns target" if target_ns else "")
    )


def measure(name: str, work: Callable[[Any], object], items: Sequence[Any], target_ns: int = 0) -> float:
    if not wanted(name):
        return float("nan")
    best = float("inf")
    for _ in range(PASSES):
        start = time.perf_counter_ns()
        for item in items:
            work(item)
        best = min(best, (time.perf_counter_ns() - start) / len(items))
    report(name, best, target_ns)
    return best


def fill(g: shmgraph.Graph) -> list[shmgraph.Node]:
    """The nodes, in an order that never visits two neighbours in turn."""
    nodes = [g.insert_node(f"object_{i}", f"type_{i % (NODES // NODES_PER_TYPE)}", NODE_VALUES) for i in range(NODES)]
    for i, node in enumerate(nodes):
        for j, type_ in enumerate(("RT", "has", "near")):
            g.set_edge(node, nodes[(i * STRIDE + j * 131 + 1) % NODES], type_, EDGE_VALUES)
    return [nodes[i * STRIDE % NODES] for i in range(NODES)]


def attributes(g: shmgraph.Graph, nodes: list[shmgraph.Node]) -> None:
    def write(node: shmgraph.Node) -> None:
        node["speed"] = 0.5

    def write_by_key(node: shmgraph.Node) -> None:
        node[SPEED] = 0.5

    def write_vector(node: shmgraph.Node) -> None:
        node["position"] = (1.0, 2.0, 3.0)

    def write_and_take(node: shmgraph.Node) -> None:
        node["speed"] = 0.5
        watcher.next()

    def increment(tx: shmgraph.Transaction) -> None:
        tx.bind(nodes[0])["count"] += 1

    def increment_in_a_block(_: object) -> None:
        with g.transaction() as tx:
            increment(tx)

    measure("an empty Python function", lambda node: None, nodes)
    measure("shmgraph: read a scalar", lambda node: node["speed"], nodes, 1000)
    measure("shmgraph: write a scalar", write, nodes, 1000)
    measure("shmgraph: write a scalar by Key", write_by_key, nodes, 1000)
    measure("shmgraph: read a vector", lambda node: node["position"], nodes)
    measure("shmgraph: write a vector", write_vector, nodes)
    measure("shmgraph: write three attributes", lambda node: node.update(speed=0.5, mass=1.0, state="idle"), nodes)
    measure("shmgraph: copy a node", shmgraph.Node.copy, nodes)
    measure("shmgraph: find a node by name", g.node, [node.name for node in nodes])
    measure("shmgraph: 100 nodes by type", g.nodes, ["type_1"] * 10)
    measure("shmgraph: insert and delete a node", lambda _: g.delete(g.insert_node("new", "new", NODE_VALUES)), nodes)
    measure("shmgraph: increment, by update", g.update, [increment] * 100)
    measure("shmgraph: increment, in a with block", increment_in_a_block, nodes[:100])
    with g.watch() as watcher:
        measure("shmgraph: write a scalar and take its event", write_and_take, nodes)


def images(g: shmgraph.Graph) -> None:
    def view(width: int, height: int) -> float:
        node["rgb"] = np.zeros((height, width, 3), np.uint8)
        return measure(f"shmgraph: view a {width}x{height} image", node.view, ["rgb"] * 1000)

    node = g.insert_node("camera", "rgbd")
    small, _, large = view(64, 48), view(640, 480), view(3840, 2160)
    if small > 0 and large > 0:
        print(f"{'shmgraph: the largest view over the smallest':<58}{large / small:>12.2f}")
    frame = camera.Frame(np.zeros((480, 640, 3), np.uint8), camera.Lens(640, 480, 500, 500))
    measure("numpy: copy a 640x480 image", np.copy, [frame.pixels] * 20)
    measure("shmgraph: publish a 640x480 frame", lambda each: camera.publish(node, each), [frame] * 20)
    measure("shmgraph: read a 640x480 frame", camera.read_color, [node] * 1000)


def poses(g: shmgraph.Graph) -> None:
    chain = [g.insert_node(f"frame_{i}", "object") for i in range(9)]
    pose = rt.Pose((1, 2, 3), (0.1, 0.2, 0.3))
    for parent, child in pairwise(chain):
        rt.set_pose(parent, child, pose)
    measure("shmgraph: write a pose", lambda each: rt.set_pose(chain[0], chain[1], each), [pose] * 1000)
    measure("shmgraph: transform over 8 edges", lambda leaf: rt.transform(chain[0], leaf), chain[-1:] * 1000)


def dsr(graph: pydsr.DSRGraph, names: list[str]) -> None:
    def change(name: str) -> None:
        node: Any = graph.get_node(name)
        node.attrs["speed"].value += 1.0
        graph.update_node(node)

    def replace(name: str) -> None:
        node: Any = graph.get_node(name)
        node.attrs["speed"] = pydsr.Attribute(time.monotonic(), 1)
        graph.update_node(node)

    def insert_and_delete(_: object) -> None:
        node = pydsr.Node(1, "person", "new")
        node.attrs["pos_x"] = pydsr.Attribute(1.0, 1)
        graph.insert_node(node)
        graph.delete_node("new")

    measure("pydsr: get_node, change .value, update_node", change, names, 10_000)
    measure("pydsr: get_node, set an Attribute, update_node", replace, names, 10_000)
    measure("pydsr: get_node", graph.get_node, names)
    measure("pydsr: get_node with a 3840x2160 image", graph.get_node, ["camera"] * 1000)
    measure("pydsr: 100 nodes by type", graph.get_nodes_by_type, ["type_1"] * 10)
    measure("pydsr: insert_node and delete_node", insert_and_delete, names)
    edges, inner = pydsr.rt_api(graph), pydsr.inner_api(graph)
    parent: Any = graph.get_node("frame_0")
    children: list[Any] = [graph.get_id_from_name("frame_1")] * 1000
    vector = [1.0, 2.0, 3.0]
    measure(
        "pydsr: write a pose", lambda child: edges.insert_or_assign_edge_RT(parent, child, vector, vector), children
    )
    measure("pydsr: transform a point over 8 edges", lambda _: inner.transform("frame_0", vector, "frame_8"), names)


def signal_latency(graph: pydsr.DSRGraph, node: shmgraph.Node) -> None:
    name = "pydsr: from a write to its callback, median"
    arrived = threading.Semaphore(0)
    delays = []

    def updated(id: int, type: str) -> None:
        delays.append(time.perf_counter_ns() - sent)
        arrived.release()

    if wanted(name):
        pydsr.signals.connect(graph, pydsr.signals.UPDATE_NODE, updated)
        for _ in range(500):
            time.sleep(0.001)
            sent = time.perf_counter_ns()
            node["mass"] = float(sent)
            arrived.acquire()
        report(name, statistics.median(delays))


def main() -> None:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        os.environ["SHMGRAPH_DIR"] = directory
        with shmgraph.Graph() as g:
            nodes = fill(g)
            attributes(g, nodes)
            images(g)
            poses(g)
            graph = pydsr.DSRGraph(0, "bench", 1)
            dsr(graph, [node.name for node in nodes])
            signal_latency(graph, nodes[0])


if __name__ == "__main__":
    main()
