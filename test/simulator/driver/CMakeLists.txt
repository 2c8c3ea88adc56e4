trainc_stand_in(trainc_simulated_driver FILE libcuda.so.1 SOURCES Report.cpp)
