millrace_test(cpu_test . millrace_cpu millrace_groth16)
