cmake_minimum_required(VERSION 3.25)

include(cmake/Toolchain.cmake)
project(trainc VERSION 0.1.0 LANGUAGES C CXX)

include(cmake/Settings.cmake)
include(cmake/Mlir.cmake)
include(cmake/Cuda.cmake)

add_subdirectory(runtime)
add_subdirectory(dialects)
add_subdirectory(frontend)
add_subdirectory(compiler)
add_subdirectory(tools)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(test)
endif()
