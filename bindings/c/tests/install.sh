#!/bin/sh
# Installs the library, moves it, and builds each program of docs/c.md against it with pkg-config and with CMake.
# A program must print the text block that follows it.
set -eu
here=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

${MAKE:-make} -s -C "$here" install DESTDIR="$work/staged" PREFIX=/opt/robot
mv "$work/staged/opt/robot" "$work/prefix"
cd "$work"
awk '/^```c$/ { file = "example" ++n ".c"; next } /^```text$/ { file = "example" n ".txt"; next } /^```/ { file = "" }
     file { print > file }' "$here/../../docs/c.md"

cat > CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.16)
project(agent C)
find_package(shmgraph 0.1 REQUIRED)
add_executable(agent example1.c)
target_link_libraries(agent PRIVATE shmgraph::shmgraph)
END
cmake -S . -B cmake -DCMAKE_PREFIX_PATH="$work/prefix" > /dev/null
cmake --build cmake > /dev/null

export SHMGRAPH_DIR="$work" PKG_CONFIG_PATH="$work/prefix/lib/pkgconfig"
cmake/agent | diff example1.txt -
for source in example*.c; do
    # shellcheck disable=SC2046 # the flags are words
    ${CC:-cc} -Wall -Werror -o example "$source" $(pkg-config --cflags --libs shmgraph)
    ./example | diff "${source%.c}.txt" -
done

if nm -D --defined-only prefix/lib/libshmgraph.so | grep -v ' shmgraph_'; then
    echo "the library exports more than its interface" >&2
    exit 1
fi
echo "the installed library builds and runs the examples"
