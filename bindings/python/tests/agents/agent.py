"""The Python agent of test_languages.py, which describes what it answers."""

import itertools
import sys
import threading

import numpy as np

import shmgraph
from shmgraph import camera, rt

g = shmgraph.Graph(agent_name="python")


def write(node, number):
    node[shmgraph.Key.float32("speed")] = number
    rt.set_pose(g.node("root"), node, rt.Pose((number, 0, 0)))
    camera.publish(node, camera.Frame(np.full((240, 320, 3), number, np.uint8), camera.Lens(320, 240, 200, 200)))


def read(node):
    pixels = camera.read_color(node).pixels.ravel()
    print(f"{node['speed']:g} {rt.transform(g.node('root'), node)[0, 3]:g}", pixels[0], (pixels == pixels[0]).sum())


def transfer(tx):
    tx.node("go")["coins"] += 1
    tx.node("c")["coins"] -= 1


def transfer_forever():
    while True:
        g.update(transfer)


def churn(node):
    with g.transaction() as tx:
        tx.insert_node("ghost", "person").own()
    held = [g.borrow("cloud", 8 << 20), g.watch(), g.view().__enter__(), camera.read_color(node)]
    threading.Thread(target=transfer_forever).start()
    for number in itertools.count():
        write(node, number % 256)
        held[-1] = camera.read_color(node)
        if number == 0:
            print("churning")


for line in sys.stdin:
    verb, name, number = line.split()
    if verb == "write":
        write(g.node(name), int(number))
        print("written")
    elif verb == "read":
        read(g.node(name))
    else:
        churn(g.node(name))
