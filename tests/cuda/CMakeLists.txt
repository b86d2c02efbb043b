# This folder's tests are compiled twice: against the emulator, with those of emulated/, and against the real runtime.
millrace_sources(shared_sources .)
set(libraries millrace_derivation millrace_groth16 millrace_synthesis millrace_formats)

millrace_test(cuda_emulated_test emulated millrace_cuda_emulated ${libraries})
target_sources(cuda_emulated_test PRIVATE ${shared_sources})

if(MILLRACE_HAVE_CUDA)
  millrace_test(cuda_device_test real millrace_cuda ${libraries})
  target_sources(cuda_device_test PRIVATE ${shared_sources})
endif()
