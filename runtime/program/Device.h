#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

namespace trainc::runtime {

/// Holds a program's arena and runs its entry points. Calls take effect in order.
class Device {
public:
  virtual ~Device() = default;

  /// As in `cpu (avx512, 8 threads)`.
  virtual std::string describe() const = 0;

  virtual void run(std::string_view entry) = 0;
  virtual void write(int64_t offset, std::span<const std::byte> bytes) = 0;
  /// The bytes are valid until the next call on the device.
  virtual std::span<const std::byte> read(int64_t offset, int64_t size) = 0;

  template <typename T>
  void writeScalar(int64_t offset, T value) {
    write(offset, std::as_bytes(std::span(&value, 1)));
  }

  template <typename T>
  T readScalar(int64_t offset) {
    T value;
    std::memcpy(&value, read(offset, sizeof value).data(), sizeof value);
    return value;
  }
};

} // namespace trainc::runtime
