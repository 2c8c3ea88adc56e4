// Pieces of messages.
#pragma once

#include <cstdint>
#include <sstream>
#include <string>

namespace trainc::simulator {

template <typename... Pieces>
std::string text(const Pieces &...pieces) {
  std::ostringstream stream;
  (stream << ... << pieces);
  return stream.str();
}

inline std::string describeRange(uint64_t address, uint64_t bytes) {
  return text(bytes, " bytes at 0x", std::hex, address);
}

} // namespace trainc::simulator
