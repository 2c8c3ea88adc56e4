#include "test/simulator/driver/Settings.h"

#include "test/simulator/Device.h"
#include "test/simulator/Text.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <numeric>
#include <optional>

namespace trainc::simulator {
namespace {

constexpr Model models[] = {{75, "Simulated T4", 40, 64},        {80, "Simulated A100", 108, 163},
                            {86, "Simulated A10", 72, 99},       {89, "Simulated L40S", 142, 99},
                            {90, "Simulated H100", 132, 227},    {100, "Simulated B200", 148, 227},
                            {120, "Simulated RTX 5090", 170, 99}};

std::string_view variable(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

[[noreturn]] void refuse(const char *name, std::string_view expected) {
  violation("setting", text(name, " is '", variable(name), "', but must be ", expected));
}

std::optional<uint64_t> parseNumber(std::string_view digits) {
  uint64_t value = 0;
  auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  return error == std::errc() && end == digits.end() ? std::optional(value) : std::nullopt;
}

uint64_t readNumber(const char *name, uint64_t usual) {
  std::optional<uint64_t> value = variable(name).empty() ? usual : parseNumber(variable(name));
  if (!value)
    refuse(name, "a whole number");
  return *value;
}

Model readModel() {
  std::string_view name = variable("TRAINC_SIM_ARCH");
  if (name.starts_with("sm_"))
    name.remove_prefix(3);
  std::optional<uint64_t> wanted = name.empty() ? 90 : parseNumber(name);
  const Model *model = std::ranges::find(models, int(wanted.value_or(0)), &Model::architecture);
  if (model == std::end(models))
    refuse("TRAINC_SIM_ARCH", "75, 80, 86, 89, 90, 100 or 120");
  return *model;
}

uint64_t readMemory() {
  std::string_view size = variable("TRAINC_SIM_MEMORY");
  if (size.empty())
    return uint64_t(80) << 30;
  int shift = size.ends_with("GiB") ? 30 : size.ends_with("MiB") ? 20 : 0;
  std::optional<uint64_t> value = parseNumber(size.substr(0, size.size() - (shift ? 3 : 0)));
  if (!value)
    refuse("TRAINC_SIM_MEMORY", "a number of bytes, MiB or GiB");
  return *value << shift;
}

/// As in the real driver, the list ends before its first invalid entry, and a repeat voids it.
std::vector<int> readVisibleDevices() {
  uint64_t count = readNumber("TRAINC_SIM_DEVICES", 8);
  if (count > 64)
    refuse("TRAINC_SIM_DEVICES", "at most 64");
  std::vector<int> devices;
  const char *list = std::getenv("CUDA_VISIBLE_DEVICES");
  if (!list) {
    devices.resize(count);
    std::iota(devices.begin(), devices.end(), 0);
    return devices;
  }
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries, entry, ',');) {
    std::optional<uint64_t> device = parseNumber(entry);
    if (!device || *device >= count)
      break;
    if (std::ranges::count(devices, int(*device)))
      return {};
    devices.push_back(int(*device));
  }
  return devices;
}

RaceSearch readRaceSearch() {
  std::string_view choice = variable("TRAINC_SIM_RACES");
  if (choice.empty() || choice == "first")
    return RaceSearch::FirstLaunches;
  if (choice != "all" && choice != "off")
    refuse("TRAINC_SIM_RACES", "first, all or off");
  return choice == "all" ? RaceSearch::AllLaunches : RaceSearch::Off;
}

} // namespace

const Settings &settings() {
  static const auto *instance =
      new Settings{.model = readModel(),
                   .visibleDevices = readVisibleDevices(),
                   .memoryBytes = readMemory(),
                   .driverVersion = int(readNumber("TRAINC_SIM_DRIVER_VERSION", CUDA_VERSION)),
                   .seed = readNumber("TRAINC_SIM_SEED", 0),
                   .races = readRaceSearch(),
                   .traces = readNumber("TRAINC_SIM_TRACE", 0) != 0};
  return *instance;
}

int architecture() { return settings().model.architecture; }

} // namespace trainc::simulator
