"""Go, C and Python agents, each a process, on one graph.

An agent answers each line "VERB NODE NUMBER" with a line:
  write  sets the node's speed, its x under the root and all bytes of its image to the number;
  read   gives the speed, the x, the image's first byte, and how many of its bytes are like that one;
  churn  (Python) never stops writing, in and out of transactions, while it holds all that an agent can.
"""

import random
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from support import REPOSITORY, eventually, run, started

import shmgraph

SOURCES = Path(__file__).with_name("agents")
IMAGE_BYTES = 320 * 240 * 3
KILLS = 10


@pytest.fixture(scope="module")
def commands(tmp_path_factory):
    built = tmp_path_factory.mktemp("agents")
    library = Path(shmgraph.__file__).with_name("libshmgraph.so.0")
    run("go", "build", "-o", built / "go", ".", cwd=SOURCES / "go")
    flags = ["-Wall", "-Wextra", "-Werror", f"-I{REPOSITORY}/bindings/c/include", f"-Wl,-rpath,{library.parent}"]
    run("cc", *flags, "-o", built / "c", SOURCES / "agent.c", library)
    return {"go": [built / "go"], "c": [built / "c"], "python": [sys.executable, "-u", SOURCES / "agent.py"]}


@pytest.fixture
def agents(g, commands):
    g.insert_node("root", "root")
    for name in commands:
        g.insert_node(name, "robot", coins=0)
    with ExitStack() as stack:
        yield {name: stack.enter_context(started(*command)) for name, command in commands.items()}


def ask(agent, verb, node, number=0):
    print(verb, node, number, file=agent.stdin)
    return agent.stdout.readline().strip()


def assert_all_see_each_other(agents, first_number):
    for number, (name, writer) in enumerate(agents.items(), first_number):
        assert ask(writer, "write", name, number) == "written"
        for reader in agents.values():
            assert ask(reader, "read", name) == f"{number} {number} {number} {IMAGE_BYTES}"


def test_each_sees_the_writes_poses_and_images_of_the_others(agents):
    assert_all_see_each_other(agents, 1)
    assert_all_see_each_other(agents, 10)


def test_killing_the_python_agent_harms_nothing(g, agents, commands):
    assert_all_see_each_other(agents, 1)
    survivors = {name: agents[name] for name in ("go", "c")}
    delays = random.Random(1)
    used = []
    for kill in range(KILLS):
        with started(*commands["python"]) as victim:
            assert ask(victim, "churn", "python") == "churning"
            assert_all_see_each_other(survivors, 2 * kill)
            time.sleep(delays.uniform(0, 0.03))
        assert_all_see_each_other(survivors, 100 + 2 * kill)
        for survivor in survivors.values():
            assert ask(survivor, "read", "python").endswith(f" {IMAGE_BYTES}")
        assert g.node("go")["coins"] == -g.node("c")["coins"]
        eventually(lambda: "ghost" not in g)
        used.append(g.stats().used_bytes)

    assert g.node("go")["coins"] > 0
    # Each victim held a loan of 8 MiB.
    eventually(lambda: g.stats().used_bytes < used[0] + (16 << 20))
    assert_all_see_each_other(agents, 200)
