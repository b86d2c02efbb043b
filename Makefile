# Shortcuts over CMake. Each first installs the Debian packages that it needs and does not find.
BUILD ?= build
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
FUZZ_SECONDS ?= 300
# A folder that is already configured keeps its generator.
GENERATOR = $(if $(wildcard $(BUILD)/CMakeCache.txt),,-G Ninja)
SNARKJS = tests/oracle/node_modules/snarkjs

.PHONY: all demo install deb test build-tests test-sanitized test-threads test-vm fuzz lint lint-crate gpu-bundle clean

all:
	@scripts/install-packages build
	cmake -B $(BUILD) $(GENERATOR) $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS)

demo: all
	@examples/factors/run $(BUILD)/bin/millrace $(BUILD)/demo

install: all
	cmake --install $(BUILD) $(if $(PREFIX),--prefix $(PREFIX))

deb: all
	@scripts/install-packages deb
	cd $(BUILD) && umask 022 && cpack

build-tests:
	@scripts/install-packages build test
	cmake -B $(BUILD) $(GENERATOR) -DMILLRACE_TESTS=ON $(CMAKE_FLAGS)
	cmake --build $(BUILD) -j $(JOBS)

$(SNARKJS): tests/oracle/package.json
	@scripts/install-packages test
	npm install --prefix tests/oracle --no-package-lock --no-audit --no-fund
	@touch $@

test: build-tests $(SNARKJS)
	ctest --test-dir $(BUILD) -j $(JOBS) --output-on-failure --output-junit $(abspath $(BUILD))/tests.xml

test-sanitized: $(SNARKJS)
	@scripts/install-packages build test
	cmake --preset sanitize
	cmake --build --preset sanitize -j $(JOBS)
	ctest --preset sanitize -j $(JOBS)

test-threads: $(SNARKJS)
	@scripts/install-packages build test
	cmake --preset thread-sanitize
	cmake --build --preset thread-sanitize -j $(JOBS)
	tests/fuzz/check-threads build-thread-sanitize

# RELEASED_DEB names the last release's package. Without it, that is built from the repository's history.
test-vm: deb
	@scripts/install-packages vm
	tests/vm/run $(BUILD) $(RELEASED_DEB)

fuzz:
	@scripts/install-packages build test fuzz
	cmake --preset fuzz
	cmake --build --preset fuzz -j $(JOBS)
	tests/fuzz/run build-fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

client/node/node_modules: client/node/package.json
	@scripts/install-packages test
	npm install --prefix client/node --no-package-lock --no-audit --no-fund
	@touch $@

lint: build-tests client/node/node_modules
	@scripts/install-packages lint
	npm run --silent --prefix client/node lint
	scripts/lint $(BUILD)

lint-crate: export MILLRACE_LIB_DIR = $(abspath $(BUILD))/lib
lint-crate: export CARGO_TARGET_DIR = $(abspath $(BUILD))/cargo
lint-crate:
	cd client/supraseal-c2 && cargo fmt --check && cargo clippy --offline -- -D warnings
	cd client/supraseal-c2/cuzk && cargo clippy --offline -- -D warnings

# CUDA_ARCH=90 packs the usual build folder, for that architecture alone. Kernels for every released architecture take a
# while, so they have a folder of their own.
BUNDLE_BUILD = $(if $(CUDA_ARCH),$(BUILD),build-release)
BUNDLE_FLAGS = $(if $(CUDA_ARCH),-DMILLRACE_CUDA_RELEASE=OFF -DCMAKE_CUDA_ARCHITECTURES=$(CUDA_ARCH)-real,-DMILLRACE_CUDA_RELEASE=ON)
gpu-bundle:
	@scripts/install-packages build test bundle
	cmake -B $(BUNDLE_BUILD) -G Ninja -DMILLRACE_TESTS=ON $(BUNDLE_FLAGS) $(CMAKE_FLAGS)
	cmake --build $(BUNDLE_BUILD) -j $(JOBS) --target gpu-bundle-programs
	deploy/gpu-bundle/pack $(BUNDLE_BUILD) gpu-bundle

clean:
	rm -rf $(BUILD) build-sanitize build-thread-sanitize build-fuzz build-release gpu-bundle
