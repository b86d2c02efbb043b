millrace_test(witness_test . millrace_witness PkgConfig::gmp)
