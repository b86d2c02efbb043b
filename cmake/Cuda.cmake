# Finds nvcc. Without it the build is CPU-only.
