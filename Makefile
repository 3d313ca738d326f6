# Only Go is needed for build, demo, test, soak, and install without PREFIX. .ci/run installs what the others need.

FAULT_PACKAGES = ./proof/failpoints ./proof/schedule ./proof/faults ./proof/linear
STORAGE_PACKAGES = ./shm ./lww ./graph/... ./proof/...
WEB = cmd/shmgraph/internal/viewer/_web

.PHONY: build install demo test test-race test-arm64 test-bindings test-viewer bundle soak bench lint lint-bindings cross

build:
	go build -o bin/shmgraph ./cmd/shmgraph

# With PREFIX, the C and C++ libraries too. LANGUAGES=c leaves out C++, which needs Qt and Eigen.
install:
ifdef PREFIX
	go build -o "$(DESTDIR)$(abspath $(PREFIX))/bin/shmgraph" ./cmd/shmgraph
	$(MAKE) -C bindings install PREFIX="$(abspath $(PREFIX))"
else
	go install ./cmd/shmgraph
endif

demo: build
	bin/shmgraph demo

test:
	SHMGRAPH_STRATEGY=lww go test ./...
	go -C bench/report test ./...
	SHMGRAPH_STRATEGY=lww go test -tags failpoints $(FAULT_PACKAGES)
	SHMGRAPH_STRATEGY=mv go test ./graph/... ./cmd/... ./examples/... ./bindings/... ./proof/soak
	SHMGRAPH_STRATEGY=mv go test -tags failpoints $(FAULT_PACKAGES)

test-bindings:
	$(MAKE) -C bindings test

test-viewer:
	cd $(WEB) && npm ci && npm run lint && npm run check && npm test

# The viewer's page, which is committed so that go install needs no npm.
bundle:
	cd $(WEB) && npm ci && npm run build

test-race:
	go test -race -short -tags failpoints -timeout 30m ./...

test-arm64:
	SHMGRAPH_TEST_EMULATOR=qemu-aarch64 GOARCH=arm64 go test -short -tags failpoints -exec qemu-aarch64 -timeout 30m $(STORAGE_PACKAGES)

soak:
	go test ./proof/soak -count 1 -timeout 60m -v -args -kills 10000 -pauses 10000
	go test ./proof/hosts -count 1 -timeout 30m -v -args -partitions 100

# Rewrites the tables of docs/performance.md, which says what the peers need. SECTIONS="peers claims" measures only those.
bench:
	go -C bench/report run . -sections "$(SECTIONS)"

lint:
	golangci-lint run ./...
	go vet ./...
	go mod tidy -diff
	set -e; for module in bench/peers bench/report; do (cd $$module && golangci-lint run ./... && go mod tidy -diff); done

lint-bindings:
	$(MAKE) -C bindings lint

cross:
	CGO_ENABLED=0 GOARCH=arm64 go build ./...
	GOARCH=arm64 go vet ./...
