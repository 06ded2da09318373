name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

# A newer commit makes the run of an older one pointless.
concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  ci:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      # ThreadSanitizer's tests and gdb turn address randomisation off, which Docker's default profile forbids.
      options: --cap-add SYS_PTRACE --security-opt seccomp=unconfined
    timeout-minutes: 120
    env:
      CUDA_HOME: /opt/cuda/nvidia/cu13
    steps:
      # Without git, the checkout would be a plain folder, and .ci/run asks git for the files to format. The
      # folder belongs to another user than the container's root, so git must be told to trust it.
      - name: Install git and pip
        run: |
          apt-get update -qq
          DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends ca-certificates git python3-pip
          git config --system --add safe.directory "$GITHUB_WORKSPACE"

      - uses: actions/checkout@v4

      # The runner has no GPU, but the tests compile the kernels and run them in an emulator. NVRTC and the
      # headers are enough for that, and NVIDIA's wheels have them.
      - name: Install NVRTC and CUDA's headers
        run: |
          python3 -m pip install --quiet --target /opt/cuda 'cuda-toolkit[cccl,crt,cudart,nvrtc,nvtx]==13.0.2'

      - name: Build, test and lint
        run: .ci/run
