# `make demo` and `make test` install the Debian or Ubuntu packages that they lack.
BUILD_PACKAGES = gcc libc6-dev
EXAMPLE_PACKAGES = $(BUILD_PACKAGES) ocl-icd-opencl-dev
TEST_PACKAGES = $(EXAMPLE_PACKAGES) g++ openmpi-bin npm chromium \
	pocl-opencl-icd mesa-opencl-icd oclgrind python3-pyopencl spirv-tools

EXAMPLES = $(patsubst examples/%.c,build/%,$(wildcard examples/*.c))
ARCHS ?= amd64 arm64
FUZZTIME ?= 10m
CFLAGS ?= -O2 -g

.PHONY: cltape examples demo test lint bench fuzz kills runtimes dist generate clean sweep-piglit sweep-cts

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
	build/cltape report --top 3 build/matmul.cltape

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
	go test ./trace -run '^$$' -fuzz FuzzEvents -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./trace -run '^$$' -fuzz FuzzFile -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./replay -run '^$$' -fuzz FuzzReplay -fuzztime $(FUZZTIME) -fuzzminimizetime 10x
	go test ./trace/include -run '^$$' -fuzz FuzzUnpack -fuzztime $(FUZZTIME) -fuzzminimizetime 10x

# docs/conformance.md describes the sweeps. SWEEP=-failed runs only what has not passed yet.
sweep-piglit: cltape build/layer.so
	@.ci/install piglit pocl-opencl-icd
	OCL_ICD_VENDORS=$${OCL_ICD_VENDORS:-/etc/OpenCL/vendors/pocl.icd} \
		go run ./bench/sweep -dir build/$@ -piglit /usr/lib/$$($(CC) -print-multiarch)/piglit $(SWEEP)

sweep-cts: cltape build/layer.so runtimes
	$(if $(CTS),,$(error name the conformance suite's build folder: make $@ CTS=FOLDER))
	OCL_ICD_VENDORS=$${OCL_ICD_VENDORS:-$${XDG_CACHE_HOME:-$$HOME/.cache}/cltape-test/pocl7/etc/OpenCL/vendors} \
		go run ./bench/sweep -dir build/$@ -cts "$(CTS)" $(SWEEP)

build/layer.so: replay/testdata/layer.c
	@.ci/install $(EXAMPLE_PACKAGES)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -Wall -Wextra -shared -fPIC -o $@ $<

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
