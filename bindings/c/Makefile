# libshmgraph.so. It needs Go and a C compiler; the tests also need pkg-config and CMake.

PREFIX ?= /usr/local
VERSION = 0.1.0
SONAME = libshmgraph.so.0
ROOT = $(DESTDIR)$(abspath $(PREFIX))

.PHONY: build install test lint bench clean FORCE

build: build/libshmgraph.so

# Go knows what is up to date, but not of headers in another folder: their checksum is part of its flags.
build/$(SONAME): FORCE
	CGO_ENABLED=1 CGO_CPPFLAGS="$(CGO_CPPFLAGS) -DHEADERS=$(firstword $(shell cat include/*.h exports.map | cksum))" \
	go build -tags cshared -buildmode=c-shared -buildvcs=false -trimpath -o $@ \
		-ldflags '-w -extldflags "-Wl,-soname,$(SONAME),--version-script=$(CURDIR)/exports.map"' .

build/libshmgraph.so: build/$(SONAME)
	ln -sf $(SONAME) $@

install: build
	install -D -m 755 -t "$(ROOT)/lib" build/$(SONAME)
	ln -sf $(SONAME) "$(ROOT)/lib/libshmgraph.so"
	install -D -m 644 -t "$(ROOT)/include" include/*.h
	sed 's/@VERSION@/$(VERSION)/' shmgraph.pc.in | install -D -m 644 /dev/stdin "$(ROOT)/lib/pkgconfig/shmgraph.pc"
	install -D -m 644 -t "$(ROOT)/lib/cmake/shmgraph" shmgraph-config.cmake
	sed 's/@VERSION@/$(VERSION)/' shmgraph-config-version.cmake.in | \
		install -m 644 /dev/stdin "$(ROOT)/lib/cmake/shmgraph/shmgraph-config-version.cmake"

WARNINGS = -std=c11 -D_GNU_SOURCE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror
LINK = -Iinclude -Lbuild -lshmgraph -Wl,-rpath,'$$ORIGIN' -pthread -lm
TESTS = $(wildcard tests/*.c)
HEADERS = $(wildcard include/*.h)

build/tests: $(TESTS) tests/check.h $(HEADERS) | build
	$(CC) $(WARNINGS) -g -o $@ $(TESTS) $(LINK)

build/tests-asan: $(TESTS) tests/check.h $(HEADERS) | build
	$(CC) $(WARNINGS) -g -fsanitize=address,undefined -fno-sanitize-recover=all -o $@ $(TESTS) $(LINK)

build/bench: bench/bench.c $(HEADERS) | build
	$(CC) $(WARNINGS) -O2 -o $@ $< $(LINK)

build/exchange: FORCE
	go build -o $@ ./tests/exchange

test: build/tests build/tests-asan build/exchange
	build/tests
	SHMGRAPH_STRATEGY=mv build/tests
	build/tests-asan
	MAKE="$(MAKE)" CC="$(CC)" tests/install.sh

lint:
	golangci-lint run --allow-parallel-runners --build-tags cshared ./... ../dsr/... ../internal/...
	$(CC) $(WARNINGS) -Iinclude -fsyntax-only host.c $(TESTS) bench/*.c
	$(CXX) -Wall -Wextra -Wpedantic -Werror -fsyntax-only -x c++ $(HEADERS)

bench: build/bench
	build/bench

clean:
	rm -rf build
