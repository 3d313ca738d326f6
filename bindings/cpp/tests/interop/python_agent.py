"""The pydsr side of the test of the C++ example: shows the observer a camera, and checks its reports and its camera."""

import queue

import numpy as np

from pydsr import Attribute, DSRGraph, Node, inner_api, rt_api, signals

AGENT_ID = 31
PATIENCE_S = 60

graph = DSRGraph(0, "python agent", AGENT_ID)
frames: queue.Queue[int] = queue.Queue()
reports: queue.Queue[tuple[int, int]] = queue.Queue()


def node_attrs_changed(id: int, names: [str]) -> None:
    if "cam_rgb" in names:
        frames.put(id)


def edge_changed(origin: int, destination: int, type: str) -> None:
    if type == "looking_at":
        reports.put((origin, destination))


def publish(shade: int) -> None:
    camera.attrs["cam_rgb"] = Attribute(np.full((240, 320, 3), shade, np.uint8), AGENT_ID)
    assert graph.update_node(camera)


def await_report(shade: int, position: list[float]) -> None:
    while True:
        origin, destination = reports.get(timeout=PATIENCE_S)
        if destination != camera.id:
            continue
        attrs = graph.get_edge(origin, destination, "looking_at").attrs
        seen_at = attrs["looking_at_translation"].value
        if attrs["brightness"].value == shade and np.allclose(seen_at, position, atol=1e-4):
            return


signals.connect(graph, signals.UPDATE_NODE_ATTR, node_attrs_changed)
signals.connect(graph, signals.UPDATE_EDGE, edge_changed)

while graph.get_name_from_id(frames.get(timeout=PATIENCE_S)) != "observer_camera":
    pass
image = graph.get_node("observer_camera").attrs["cam_rgb"].value
assert image.size == 640 * 480 * 3
assert (np.diff(image) == 1).all()
assert np.allclose(inner_api(graph).transform("table", [1.0, 0.0, 0.0], "observer_camera"), [1, -1, 1], atol=1e-4)

# One change at a time, so that each report answers one kind of signal.
camera = Node(AGENT_ID, "rgbd", "python_camera")
graph.insert_node(camera)
rt_api(graph).insert_or_assign_edge_RT(graph.get_node_root(), camera.id, [1, 5, 1], [0, 0, 0])
publish(60)
await_report(60, [5, 0, 0])
rt_api(graph).insert_or_assign_edge_RT(graph.get_node_root(), camera.id, [0, 0, 0], [0, 0, 0])
await_report(60, [0, 1, -1])
publish(70)
await_report(70, [0, 1, -1])
assert graph.delete_node(camera.id)
print("the Python agent is satisfied")
