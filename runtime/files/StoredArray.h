// Numbers as files hold them: little-endian, of any width, at any alignment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace trainc::runtime {

enum class StoredType : uint8_t {
  Bool,
  U8,
  I8,
  U16,
  I16,
  U32,
  I32,
  U64,
  I64,
  F8E4M3,
  F8E5M2,
  F16,
  BF16,
  F32,
  F64
};

/// The names are safetensors' own.
std::string_view nameOf(StoredType type);
std::optional<StoredType> storedTypeNamed(std::string_view name);
int64_t byteWidth(StoredType type);
inline bool isFloat(StoredType type) { return type >= StoredType::F8E4M3; }

struct StoredArray {
  StoredType type = StoredType::U8;
  const std::byte *data = nullptr;
  int64_t size = 0;

  /// Converts the elements from `first` on. A U64 beyond the signed range saturates.
  void read(int64_t first, std::span<int64_t> values) const;
  void read(int64_t first, std::span<float> values) const;
};

} // namespace trainc::runtime
