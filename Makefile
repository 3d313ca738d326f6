# Only Go is needed for build, demo, test, soak and bench.
# lint needs golangci-lint, test-race a C compiler, and test-arm64 qemu-user.

FAULT_PACKAGES = ./proof/failpoints ./proof/schedule ./proof/faults ./proof/linear
STORAGE_PACKAGES = ./shm ./lww ./graph/... ./proof/...

.PHONY: build install demo test test-race test-arm64 soak bench lint cross

build:
	go build -o bin/shmgraph ./cmd/shmgraph

install:
	go install ./cmd/shmgraph

demo: build
	bin/shmgraph demo

test:
	go test ./...
	go test -tags failpoints $(FAULT_PACKAGES)

test-race:
	go test -race -short -tags failpoints -timeout 30m ./...

test-arm64:
	SHMGRAPH_TEST_EMULATOR=qemu-aarch64 GOARCH=arm64 go test -short -tags failpoints -exec qemu-aarch64 -timeout 30m $(STORAGE_PACKAGES)

soak:
	go test ./proof/soak -count 1 -timeout 60m -v -args -kills 10000 -pauses 10000

bench:
	go test -run '^$$' -bench . ./bench/...
	go test -run '^$$' -bench . -benchtime 1x -tags failpoints ./proof/failpoints

lint:
	golangci-lint run ./...
	go vet ./...
	go mod tidy -diff

cross:
	CGO_ENABLED=0 GOARCH=arm64 go build ./...
	GOARCH=arm64 go vet ./...
