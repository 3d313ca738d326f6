"""Builds libshmgraph with Go, and then the extension module that is linked to it, side by side in the package."""

import shutil
import subprocess
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import SetupError

MODULE = "shmgraph._native"
C_BINDING = Path(__file__).resolve().parent.parent / "c"
LIBRARY = C_BINDING / "build" / "libshmgraph.so.0"


class BuildWithLibrary(build_ext):
    def run(self) -> None:
        if not C_BINDING.is_dir():
            raise SetupError("shmgraph is built from a whole clone of its repository, not from bindings/python alone")
        if not (shutil.which("go") and shutil.which("make")):
            raise SetupError("building shmgraph needs Go and make on the PATH; installing a built wheel does not")
        subprocess.run(["make", "-s", "-C", C_BINDING, "build"], check=True)
        super().run()
        self.copy_file(str(LIBRARY), str(Path(self.get_ext_fullpath(MODULE)).with_name(LIBRARY.name)))


setup(
    cmdclass={"build_ext": BuildWithLibrary},
    ext_modules=[
        Extension(
            MODULE,
            sources=sorted(map(str, Path("native").glob("*.c"))),
            depends=["native/native.h", *map(str, C_BINDING.glob("include/*.h"))],
            include_dirs=[str(C_BINDING / "include")],
            library_dirs=[str(LIBRARY.parent)],
            libraries=["shmgraph"],
            extra_compile_args=["-std=gnu11", "-fvisibility=hidden", "-Wall", "-Wextra"],
            # An old-style rpath comes before LD_LIBRARY_PATH, which may have a library of another version.
            extra_link_args=["-Wl,--disable-new-dtags,-rpath,$ORIGIN"],
        )
    ],
)
