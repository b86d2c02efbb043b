millrace_library(millrace_doctor . millrace_placement millrace_formats ${CMAKE_DL_LIBS})
