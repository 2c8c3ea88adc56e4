// What a launch overwrote in global memory, so that it can be run again from its start.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace trainc::simulator::ptx {

class WriteLog {
public:
  /// To be called before the bytes are written.
  void save(std::span<std::byte> place) {
    if (!places.empty() && places.back().data() + places.back().size() == place.data())
      places.back() = {places.back().data(), places.back().size() + place.size()};
    else
      places.push_back(place);
    overwritten.insert(overwritten.end(), place.begin(), place.end());
  }

  /// What the written places hold now.
  std::vector<std::byte> contents() const {
    std::vector<std::byte> bytes;
    bytes.reserve(overwritten.size());
    for (std::span<std::byte> place : places)
      bytes.insert(bytes.end(), place.begin(), place.end());
    return bytes;
  }

  /// Puts back what was there, and empties the log.
  void undo() {
    for (; !places.empty(); places.pop_back()) {
      auto first = overwritten.end() - std::ssize(places.back());
      std::copy(first, overwritten.end(), places.back().begin());
      overwritten.erase(first, overwritten.end());
    }
  }

private:
  std::vector<std::span<std::byte>> places;
  std::vector<std::byte> overwritten;
};

} // namespace trainc::simulator::ptx
