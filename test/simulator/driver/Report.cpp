// Violations, and the counters that a process leaves behind for tests to read.
#include "test/simulator/driver/Call.h"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>

namespace trainc::simulator {
namespace {

struct Counters {
  std::mutex mutex;
  std::map<std::string, int64_t, std::less<>> values;
};

Counters &counters() { return the<Counters>(); }

} // namespace

[[gnu::destructor]] void writeReport() {
  const char *folder = std::getenv("TRAINC_SIM_REPORT");
  if (!folder || !*folder)
    return;
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  std::string path = std::string(folder) + "/" + std::to_string(getpid()) + ".json";
  std::ofstream file(path);
  std::scoped_lock lock(counters().mutex);
  file << "{\n  \"version\": 1";
  for (const auto &[name, value] : counters().values)
    file << ",\n  \"" << name << "\": " << value;
  file << "\n}\n";
  if (!file.flush())
    std::fprintf(stderr, "simulated GPU: cannot write the report %s\n", path.c_str());
}

void violation(std::string_view rule, std::string_view detail) {
  std::string message =
      "simulated GPU: violation [" + std::string(rule) + "]: " + std::string(detail) + "\n";
  std::fputs(message.c_str(), stderr);
  _exit(violationStatus);
}

void count(std::string_view counter, int64_t amount) {
  std::scoped_lock lock(counters().mutex);
  auto found = counters().values.find(counter);
  if (found == counters().values.end())
    counters().values.emplace(counter, amount);
  else
    found->second += amount;
}

int64_t counted(std::string_view counter) {
  std::scoped_lock lock(counters().mutex);
  auto found = counters().values.find(counter);
  return found == counters().values.end() ? 0 : found->second;
}

} // namespace trainc::simulator
