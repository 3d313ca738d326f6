"""The wheel, as somebody outside the checkout gets it. Both ways use the last commit, not the working tree."""

import sys
import zipfile

import pytest
from support import REPOSITORY, run

GIT_URL = f"git+file://{REPOSITORY}#subdirectory=bindings/python"
OFFLINE = ("--no-index", "--no-build-isolation", "--no-deps", "--no-cache-dir")
AGENT = """
import sys, pydsr, shmgraph
graph = pydsr.DSRGraph(0, "installed", 1)
graph.insert_node(pydsr.Node(1, "robot", "base"))
libraries = {line.split()[-1] for line in open("/proc/self/maps") if "libshmgraph" in line}
assert libraries and all(path.startswith(sys.prefix) for path in (*libraries, pydsr.__file__, shmgraph.__file__))
print(shmgraph.Graph().node("base").type)
"""


@pytest.fixture
def python(tmp_path, monkeypatch):
    """That of a new virtual environment, which takes pip, numpy and the build tools from the system."""
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.chdir(tmp_path)
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv")
    return tmp_path / "venv/bin/python"


def test_from_a_git_url(python):
    run(python, "-m", "pip", "install", *OFFLINE, GIT_URL)
    assert run(python, "-c", AGENT) == "robot\n"


def test_from_the_built_file_without_go(python, tmp_path, monkeypatch):
    run(python, "-m", "pip", "wheel", *OFFLINE, GIT_URL)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {"shmgraph/py.typed", "shmgraph/_native.pyi", "pydsr/py.typed"} <= set(archive.namelist())
    monkeypatch.setenv("PATH", str(python.parent))
    run(python, "-m", "pip", "install", *OFFLINE, wheel)
    assert run(python, "-c", AGENT) == "robot\n"
