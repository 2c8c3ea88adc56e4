# Stand-ins for NVIDIA's libraries. They are built into this folder, under the real ones' names.

# Builds every stand-in.
add_custom_target(trainc_simulator)

# Tests spend most of their time here. Each operation rounds as it is written.
add_compile_options(-O2 -march=x86-64-v3 -ffp-contract=off -fno-math-errno)

# trainc_stand_in(TARGET FILE libNAME.so.N SOURCES file...)
function(trainc_stand_in target)
  cmake_parse_arguments(ARG "" "FILE" "SOURCES" ${ARGN})
  add_library(${target} SHARED ${ARG_SOURCES})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${ARG_FILE} SUFFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/simulator
    BUILD_RPATH_USE_ORIGIN ON)
  target_link_libraries(${target} PUBLIC trainc_cuda_headers)
  # The device's threads outlive dlclose.
  target_link_options(${target} PRIVATE LINKER:-z,defs LINKER:-z,nodelete LINKER:-Bsymbolic)
  if(NOT target STREQUAL trainc_simulated_driver)
    target_link_libraries(${target} PUBLIC trainc_simulated_driver)
  endif()
  add_dependencies(trainc_simulator ${target})
endfunction()

# Each library has a folder, with a CMakeLists.txt that calls trainc_stand_in.
file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
list(TRANSFORM folders REPLACE "/CMakeLists.txt$" "")
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
