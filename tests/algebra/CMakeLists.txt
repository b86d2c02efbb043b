millrace_test(algebra_test . millrace_algebra PkgConfig::gmp)
