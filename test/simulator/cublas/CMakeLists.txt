trainc_stand_in(trainc_simulated_cublas FILE libcublasLt.so.13
  SOURCES Compute.cpp Descriptors.cpp Library.cpp Problem.cpp)
target_link_libraries(trainc_simulated_cublas PRIVATE trainc_simulated_numerics)
