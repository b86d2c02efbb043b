millrace_test(setup_test . millrace_setup millrace_verify)
target_compile_definitions(setup_test PRIVATE MILLRACE_SNARKJS="${PROJECT_SOURCE_DIR}/tests/oracle/node_modules/.bin/snarkjs")
