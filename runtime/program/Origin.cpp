#include "runtime/program/Origin.h"

#include <cstdint>
#include <cstring>

// A list of strings, each after its length. It never leaves its binary, so it needs no version.
namespace trainc::runtime {

std::optional<std::string_view> Origin::file(std::string_view fileName) const {
  auto found = files.find(fileName);
  return found == files.end() ? std::nullopt : std::optional(found->second);
}

std::string serializeOrigin(const Origin &origin) {
  std::string bytes;
  auto putCount = [&](uint64_t count) {
    bytes.append(reinterpret_cast<const char *>(&count), sizeof count);
  };
  auto putText = [&](std::string_view text) {
    putCount(text.size());
    bytes += text;
  };
  putText(origin.name);
  putCount(origin.weights.size());
  for (const std::string &path : origin.weights)
    putText(path);
  for (const auto &[name, contents] : origin.files) {
    putText(name);
    putText(contents);
  }
  return bytes;
}

Origin parseOrigin(std::string_view bytes) {
  auto take = [&](size_t size) {
    std::string_view front = bytes.substr(0, size);
    bytes.remove_prefix(size);
    return front;
  };
  auto takeCount = [&] {
    uint64_t count = 0;
    std::memcpy(&count, take(sizeof count).data(), sizeof count);
    return count;
  };
  Origin origin;
  origin.name = take(takeCount());
  origin.weights.resize(takeCount());
  for (std::string &path : origin.weights)
    path = take(takeCount());
  while (!bytes.empty()) {
    std::string name(take(takeCount()));
    origin.files[name] = take(takeCount());
  }
  return origin;
}

} // namespace trainc::runtime
