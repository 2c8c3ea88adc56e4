add_library(trainc_hide_library MODULE Audit.cpp)
set_target_properties(trainc_hide_library PROPERTIES
  OUTPUT_NAME hide LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/simulator)
target_link_options(trainc_hide_library PRIVATE -nostdlib++)
add_dependencies(trainc_simulator trainc_hide_library)
