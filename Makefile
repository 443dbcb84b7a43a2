# `make demo` and `make test` install the Debian or Ubuntu packages that they lack.
BUILD_PACKAGES = gcc libc6-dev
EXAMPLE_PACKAGES = $(BUILD_PACKAGES) ocl-icd-opencl-dev
TEST_PACKAGES = $(EXAMPLE_PACKAGES) g++ openmpi-bin npm chromium \
	pocl-opencl-icd mesa-opencl-icd oclgrind python3-pyopencl

EXAMPLES = $(patsubst examples/%.c,build/%,$(wildcard examples/*.c))
ARCHS ?= amd64 arm64
FUZZTIME ?= 10m
CFLAGS ?= -O2 -g

.PHONY: cltape examples demo test lint bench fuzz kills runtimes dist generate clean

cltape:
	@.ci/install $(BUILD_PACKAGES)
	go build -o build/cltape ./cmd/cltape

examples: $(EXAMPLES)

build/%: examples/%.c examples/example.h
	@.ci/install $(EXAMPLE_PACKAGES)
	@mkdir -p build
	$(CC) $(CFLAGS) -Wall -Wextra -o $@ $< -lOpenCL -lm

demo: cltape examples
	@build/histogram >/dev/null 2>&1 || .ci/install pocl-opencl-icd
	build/cltape record -o build/matmul.cltape -- build/matmul
	build/cltape replay build/matmul.cltape
	build/cltape report build/matmul.cltape

test: lint runtimes
	@.ci/test

lint:
	@.ci/install $(TEST_PACKAGES)
	@.ci/lint

kills:
	go test -count=1 -v ./intercept -run TestKilledProgram -kills 200

bench: cltape build/loads
	go build -o build/bench ./bench
	build/bench $(BENCH)

build/loads: bench/loads/loads.c intercept/cltest/include/cltest.h
	@.ci/install $(EXAMPLE_PACKAGES)
	$(CC) -O2 -g -Wall -Wextra -pthread -Iintercept/cltest/include -o $@ $< -lOpenCL

fuzz:
	go test ./trace -run '^$$' -fuzz FuzzEvents -fuzztime $(FUZZTIME)
	go test ./trace -run '^$$' -fuzz FuzzFile -fuzztime $(FUZZTIME)

runtimes:
	@.ci/runtimes

dist:
	@.ci/dist $(ARCHS)

generate:
	go generate ./...

clean:
	rm -rf build

# apt takes one caller at a time.
.NOTPARALLEL:
