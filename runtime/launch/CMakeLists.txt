target_sources(trainc_runtime PRIVATE
  Agreement.cpp
  Hub.cpp
  Job.cpp
  Launch.cpp
  LaunchPlan.cpp
  Link.cpp
  Machine.cpp
  Rendezvous.cpp
  Socket.cpp
  Supervisor.cpp
  TorchStore.cpp)
