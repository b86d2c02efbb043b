millrace_test(bench_test . millrace_bench millrace_synthesis)
add_dependencies(bench_test millrace millrace-coordinator millrace-synth millrace-gpu)
target_compile_definitions(bench_test PRIVATE MILLRACE_COMMAND="$<TARGET_FILE:millrace>")
