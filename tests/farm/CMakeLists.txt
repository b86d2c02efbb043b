millrace_test(farm_test . millrace_harness millrace_test_postgres)
