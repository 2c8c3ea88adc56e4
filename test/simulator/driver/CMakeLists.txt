trainc_stand_in(trainc_simulated_driver FILE libcuda.so.1 SOURCES
  Allocations.cpp
  Call.cpp
  Copies.cpp
  Devices.cpp
  Graphs.cpp
  Image.cpp
  Modules.cpp
  OldSymbols.cpp
  Report.cpp
  Scheduler.cpp
  Settings.cpp
  Streams.cpp)
target_link_libraries(trainc_simulated_driver PRIVATE trainc_simulated_ptx)
