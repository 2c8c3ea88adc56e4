# Tests of the simulator itself. Each shows one of its rules at work.
add_custom_command(OUTPUT answer.fatbin BYPRODUCTS answer.cubin DEPENDS answer.ptx
  COMMAND ${TRAINC_PTXAS} -arch=sm_90 ${CMAKE_CURRENT_SOURCE_DIR}/answer.ptx -o answer.cubin
  COMMAND ${TRAINC_FATBINARY} -64 --compress=false --create=answer.fatbin
          --image3=kind=elf,sm=90,file=answer.cubin
          --image3=kind=ptx,sm=90,file=${CMAKE_CURRENT_SOURCE_DIR}/answer.ptx)
add_custom_command(OUTPUT libdevice.ptx BYPRODUCTS linked.bc inlined.bc DEPENDS libdevice.ll
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-link --only-needed --internalize --suppress-warnings
          ${CMAKE_CURRENT_SOURCE_DIR}/libdevice.ll ${TRAINC_LIBDEVICE} -o linked.bc
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/opt -O2 -mcpu=sm_90 linked.bc -o inlined.bc
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llc -mcpu=sm_90 inlined.bc -o libdevice.ptx)

add_executable(trainc_simulator_tests DriverTest.cpp Gpu.cpp NcclTest.cpp PtxTest.cpp
               answer.fatbin libdevice.ptx)
set_target_properties(trainc_simulator_tests PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(trainc_simulator_tests PRIVATE -O0)
target_compile_definitions(trainc_simulator_tests PRIVATE
  TRAINC_SIM_IMAGES="${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(trainc_simulator_tests PRIVATE trainc_simulated_nccl GTest::gtest)
# The stand-ins must win over real libraries that LD_LIBRARY_PATH names.
target_link_options(trainc_simulator_tests PRIVATE LINKER:--disable-new-dtags)
add_test(NAME simulator COMMAND trainc_simulator_tests)
set_tests_properties(simulator PROPERTIES TIMEOUT 300)
