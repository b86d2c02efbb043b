#!/bin/bash
# Runs gpu-check's steps within its time, logs them, and sums them up. The caller sets these for each step:
#   name     the step
#   excuse   a pattern in the output of a tool that cannot work on this machine, which makes a failure a skip
#   figures  patterns of the lines to repeat in the summary: the main ones, and then perhaps more, for when there is room
#   least_seconds  the time without which the step is not begun, if that is not a third of its limit
: "${scratch:?}" "${logs:?}" "${deadline:?}" "${keep_going:?}"
name='' excuse='' figures=() least_seconds=''

readonly max_summary_lines=59
ran=() unfinished=() failed=false
declare -A verdicts=()

record() {
  ran+=("$name")
  verdicts[$name]=$(printf '%-8s %-10s %s' "$1" "$name" "$2")
}

skip() { record skipped "$1"; }

leave_unfinished() {
  unfinished+=("$name")
  record "not done" "$1"
}

# record_failure CAUSE FILE: the summary repeats the file's end.
record_failure() {
  failed=true
  unfinished+=("$name")
  record FAILED "$1"
  tail -n 8 "$2" | tee "$scratch/$name.main" >"$scratch/$name.more"
}

# Keeps the lines of the output that the summary may repeat.
keep_lines() {
  grep -E "$1" "$scratch/output" >"$scratch/$name.main"
  grep -E "${2:-$1}" "$scratch/output" >"$scratch/$name.more"
}

# step SECONDS COMMAND...: the command may be an exported function, which stops at its first failure.
step() {
  local limit=$1 start=$SECONDS left=$((deadline - SECONDS)) status
  shift
  if $failed && ! $keep_going; then
    leave_unfinished "an earlier step failed"
    return
  fi
  # A step is not begun only to be cut short, unless it is the first.
  if ((left < 1 || (${#ran[@]} > 0 && left < ${least_seconds:-limit / 3}))); then
    leave_unfinished "there is too little time left"
    return
  fi
  printf '\n== %s\n' "$name" | tee -a "$logs/steps.log"
  timeout --kill-after=2 $((limit < left ? limit : left)) bash -euo pipefail -c '"$@"' gpu-check "$@" </dev/null 2>&1 |
    tee -a "$logs/steps.log" | tee "$scratch/output"
  status=${PIPESTATUS[0]}
  ((${#figures[@]} == 0)) || keep_lines "${figures[@]}"
  local is_late=$(((status == 124 || status == 137) && SECONDS - start >= (limit < left ? limit : left)))
  # Millrace proves again after a device's wrong answer, so the command itself may succeed.
  if grep -E 'device [^ ]+ failed: ' "$scratch/output" >"$scratch/faults"; then
    record_failure "the device failed" "$scratch/faults"
  elif ((status == 0)); then
    record passed "in $((SECONDS - start)) s"
  elif ((is_late && left < limit)); then
    leave_unfinished "the time ran out after $left s"
  elif [[ -n $excuse ]] && grep -qE "$excuse" "$scratch/output"; then
    skip "$(grep -m 1 -E "$excuse" "$scratch/output")"
  elif ((is_late)); then
    record_failure "still running after $limit s" "$scratch/output"
  else
    record_failure "exit status $status" "$scratch/output"
  fi
}

# summary TITLE MOST: with at most MOST lines under each step.
summary() {
  local name lines IFS=,
  printf '== Summary\n%s\n' "$1"
  for name in "${ran[@]}"; do
    echo "${verdicts[$name]}"
    [[ -f $scratch/$name.more ]] || continue
    lines=$scratch/$name.more
    (($(wc -l <"$lines") <= $2)) || lines=$scratch/$name.main
    tail -n "$2" "$lines" | cut -c -180 | sed 's/^/    /'
  done
  ((${#unfinished[@]} == 0)) || echo "To run the rest, give the same options and --only ${unfinished[*]}"
  echo "The whole output is in $logs/steps.log"
}

# finish TITLE: exits with 1 if a step failed, or else with 3 if one was not done.
finish() {
  local most=$max_summary_lines
  while ((most > 0 && $(summary "$1" "$most" | wc -l) > max_summary_lines)); do ((--most)); done
  echo
  summary "$1" "$most" | tee "$logs/summary.txt"
  ! $failed || exit 1
  ((${#unfinished[@]} == 0)) || exit 3
}
