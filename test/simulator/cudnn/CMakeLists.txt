trainc_stand_in(trainc_simulated_cudnn FILE libcudnn.so.9
  SOURCES Descriptor.cpp Engine.cpp Evaluate.cpp Graph.cpp Library.cpp)
target_link_libraries(trainc_simulated_cudnn PRIVATE trainc_simulated_numerics)
