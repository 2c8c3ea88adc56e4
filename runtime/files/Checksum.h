#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

namespace trainc::runtime {

/// The 64-bit XXH3 of some bytes, as `xxhsum -H3` prints it.
class Checksum {
public:
  Checksum();
  ~Checksum();

  void add(std::span<const std::byte> bytes);
  std::string hex() const;

  static std::string of(std::string_view bytes);

private:
  struct State;
  std::unique_ptr<State> state;
};

/// Of the file's size, and of at most 16 MiB from all over it: enough to tell two files apart,
/// without reading a large one at each start.
std::string sampleChecksum(const std::string &path);

} // namespace trainc::runtime
