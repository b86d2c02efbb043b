millrace_test(synthesis_test . millrace_synthesis PkgConfig::gmp)
