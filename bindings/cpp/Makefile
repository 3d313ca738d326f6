# Needs a C++20 compiler, CMake, Eigen and Qt. test also needs doctest and what pydsr needs, and lint clang-format.
# QT=5 or QT=6 chooses Qt; the default is the newest that is installed.

PREFIX ?= /usr/local
QT ?=
RELEASE = build/release$(QT)
CHECKED = build/checked$(QT)
MAKEFLAGS += --no-print-directory
SOURCES = $(shell find include src tests bench example -name '*.h' -o -name '*.cpp')

.PHONY: build install test test-unit test-interop lint bench c-library

build: c-library
	cmake -S . -B $(RELEASE) -DDSR_QT=$(QT) -DCMAKE_BUILD_TYPE=Release --log-level=WARNING
	cmake --build $(RELEASE)

c-library:
	$(MAKE) -C ../c build

install: build
	$(MAKE) -C ../c install PREFIX=$(abspath $(PREFIX))
	cmake --install $(RELEASE) --prefix $(abspath $(PREFIX))

test: test-unit test-interop

# ARGS goes to doctest, as in ARGS='--test-suite=signals'.
test-unit: c-library
	cmake -S . -B $(CHECKED) -DDSR_QT=$(QT) -DDSR_TESTS=ON --log-level=WARNING
	cmake --build $(CHECKED)
	go build -o build/bin/shmgraph ../../cmd/shmgraph
	PATH="$(CURDIR)/build/bin:$$PATH" $(CHECKED)/tests/dsr_tests $(ARGS)

test-interop:
	QT=$(QT) tests/interop/run

# The compiler's warnings are errors in test-unit.
lint:
	@clang-format --dry-run --Werror $(SOURCES)

bench: build
	cmake --build $(RELEASE) --target dsr_bench
	$(RELEASE)/dsr_bench $(ARGS)
