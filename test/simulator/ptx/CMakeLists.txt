add_library(trainc_simulated_ptx STATIC
  AddressSpace.cpp
  Builder.cpp
  Comparisons.cpp
  Conversions.cpp
  DataMovement.cpp
  Decoder.cpp
  Executor.cpp
  FloatOps.cpp
  IntegerOps.cpp
  Parser.cpp
  RaceDetector.cpp
  WarpOps.cpp)
target_link_libraries(trainc_simulated_ptx PRIVATE trainc_cuda_headers)
# Loops over lanes are marked for vectorising, though some, such as division's, cannot be.
target_compile_options(trainc_simulated_ptx PRIVATE -fwrapv -fopenmp-simd -fvisibility=hidden
                       $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
