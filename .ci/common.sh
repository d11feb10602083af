# Sourced by run and full: the tools that they need, and the simulator.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

jobs=$(nproc)
ptxsim=${PTXSIM:-$PWD/../shared/ptxsim/run}

step() { printf '\n== %s (at %d s)\n' "$*" "$SECONDS"; }

step "Tools"
scripts/install-deps test bench checks
[[ -x build/venv/bin/pip ]] || python3 -m venv build/venv
build/venv/bin/pip install --quiet --requirement .ci/requirements.txt
export PATH=$PWD/build/venv/bin:$PATH
export CMAKE_GENERATOR=Ninja
export PTXSIM_DEVICES=3
# Idle threads sleep, so that tests which run side by side do not spin against each other.
export OMP_WAIT_POLICY=passive

# simulate ARCHITECTURE BUILD [CTEST_ARGUMENT...]: the GPU tests, none of which may skip.
simulate() {
  CPN_REQUIRE_GPU=1 CPN_GPU_RUNNER="$ptxsim --arch $1" ctest --test-dir "$2" --label-regex gpu \
    --output-on-failure --no-tests=error --parallel "$jobs" "${@:3}"
}

ci_options=(-DCPN_WERROR=ON -DCPN_CUDA=ON -DCPN_MPI=ON -DCPN_BUILD_PYTHON=ON
  -DCPN_BUILD_BENCH=ON -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DPython_EXECUTABLE="$PWD/build/venv/bin/python")
