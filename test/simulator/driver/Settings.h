// The simulated machine, as the environment describes it. docs/simulator.md lists the variables.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace trainc::simulator {

struct Model {
  int architecture;
  std::string_view name;
  int multiprocessors;
  /// For one block, with the opt-in.
  int sharedKiB;
};

enum class RaceSearch : uint8_t { Off, FirstLaunches, AllLaunches };

struct Settings {
  Model model;
  /// The numbers in the machine of the devices that this process sees.
  std::vector<int> visibleDevices;
  uint64_t memoryBytes;
  int driverVersion;
  uint64_t seed;
  RaceSearch races;
  bool traces;
};

/// Read on first use.
const Settings &settings();

} // namespace trainc::simulator
