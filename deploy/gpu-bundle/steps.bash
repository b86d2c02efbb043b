#!/bin/bash
# The steps of gpu-check that take more than one command. Each runs in a shell of its own, which stops at an error.
: "${bundle:?}" "${bin:?}" "${scratch:?}" "${logs:?}" "${backend:?}" "${log_size:?}"

prove_edge_case() {
  local case=$1 output=$scratch/${1##*/}
  "$bin/millrace" prove "$case/circuit.zkey" "$case/witness.wtns" "$output".{proof,public}.json --backend "$backend" &&
    "$bin/millrace" verify "$case"/{vkey,public}.json "$output.proof.json" >/dev/null && return
  echo "${case##*/} failed"
  return 1
}

# Three at a time, since each spends seconds starting CUDA.
prove_edge_cases() {
  local cases=("$MILLRACE_TEST_DATA"/edge/*) first case pids pid status=0
  for ((first = 0; first < ${#cases[@]}; first += 3)); do
    pids=()
    for case in "${cases[@]:first:3}"; do
      prove_edge_case "$case" &
      pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid" || status=1; done
    ((status == 0)) || return 1
  done
  echo "${#cases[@]} proofs verified"
}

prove_through_cluster() {
  local name case job scalar setup lines known
  export MILLRACE_DIR=$scratch/cluster
  "$bin/millrace" up --backend "$backend" &
  cluster=$!
  trap 'kill "$cluster"; wait "$cluster"' EXIT
  until "$bin/millrace" status --json >/dev/null 2>&1; do
    kill -0 "$cluster"
    sleep 0.1
  done
  for name in pow2_plus1_bn pow2_exact_bls; do
    case=$MILLRACE_TEST_DATA/edge/$name
    "$bin/millrace" circuit add "$name" "$case/circuit.zkey"
    job=$("$bin/millrace" submit "$name" "$case"/witness.wtns{,,,,,})
    "$bin/millrace" result "$job" "$scratch"/{proofs,publics}.json
    "$bin/millrace" verify "$case/vkey.json" "$scratch"/{publics,proofs}.json
  done
  # The CPU back end's tests hold it to an independent library.
  for ((scalar = 1; scalar <= 126; ++scalar)); do
    printf '%016x' $((scalar << 48)) $((-scalar)) $((scalar * scalar)) $((scalar * 0x9e3779b97f4a7c15))
  done >"$scratch/polynomials.hex"
  for name in bn254 bls12_381; do
    setup=$MILLRACE_TEST_DATA/ptau/$name.ptau
    "$bin/millrace" circuit add "$name" "$setup"
    lines=$("$bin/millrace" commit --circuit "$name" --length 42 "$scratch/polynomials.hex")
    known=$(MILLRACE_DIR=$scratch/none "$bin/millrace" commit "$setup" --length 42 "$scratch/polynomials.hex" --backend cpu)
    if [[ -z $lines || $lines != "$known" ]]; then
      echo "the commitments on $name are not the CPU back end's"
      return 1
    fi
  done
  "$bin/millrace" status
}

tune() {
  MILLRACE_DIR=$scratch/tuned "$bin/millrace" tune
  cp "$scratch/tuned/gpu-tuning.yaml" "$logs"
}

prove_whole() {
  local circuit
  for circuit in bits dense; do
    "$bin/millrace" bench --circuit "$circuit" --size "2^$log_size" --backend "$backend" --runs 2 --keep "$1"
  done
}

# prove_streams FOLDER SECONDS
prove_streams() {
  local circuit
  for circuit in bits dense; do
    "$bin/millrace-gpu-cluster" "$bin/millrace" "$backend" "$2" "$circuit" "2^$log_size" "$1"
  done
}

# profile NCU ARGUMENT...: the clocks are left alone, since the machine may be shared.
profile() {
  "$1" --clock-control none --section SpeedOfLight --section LaunchStats --section Occupancy --section WarpStateStats \
    --section MemoryWorkloadAnalysis --section ComputeWorkloadAnalysis --section SourceCounters \
    --import-source yes --source-folders "$bundle/src" --export "$logs/kernels" --force-overwrite \
    "$bin/millrace-gpu-kernels" --once "${@:2}"
  "$1" --import "$logs/kernels.ncu-rep" --print-summary per-kernel >"$logs/ncu.txt"
  echo "The profile is in ncu.txt and kernels.ncu-rep"
}

export -f prove_edge_case prove_edge_cases prove_through_cluster tune prove_whole prove_streams profile
