trainc_stand_in(trainc_simulated_nccl FILE libnccl.so.2 SOURCES
  Communicator.cpp
  Exchange.cpp
  Library.cpp
  Operation.cpp
  Reductions.cpp)
