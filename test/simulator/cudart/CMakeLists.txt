trainc_stand_in(trainc_simulated_cudart FILE libcudart.so.13 SOURCES Library.cpp)
