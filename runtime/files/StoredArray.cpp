#include "runtime/files/StoredArray.h"

#include "runtime/files/NarrowFloats.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cstring>
#include <stdexcept>

namespace trainc::runtime {
namespace {

struct TypeInfo {
  std::string_view name;
  int64_t width;
};

/// In the order of `StoredType`.
constexpr auto typeInfos = std::to_array<TypeInfo>({{"BOOL", 1},
                                                    {"U8", 1},
                                                    {"I8", 1},
                                                    {"U16", 2},
                                                    {"I16", 2},
                                                    {"U32", 4},
                                                    {"I32", 4},
                                                    {"U64", 8},
                                                    {"I64", 8},
                                                    {"F8_E4M3", 1},
                                                    {"F8_E5M2", 1},
                                                    {"F16", 2},
                                                    {"BF16", 2},
                                                    {"F32", 4},
                                                    {"F64", 8}});

bool decodeBool(uint8_t bits) { return bits != 0; }
uint64_t saturate(uint64_t bits) { return std::min<uint64_t>(bits, INT64_MAX); }

template <typename Stored>
Stored unchanged(Stored value) {
  return value;
}

template <typename Stored, auto decode = unchanged<Stored>, typename Value>
void convert(const std::byte *source, std::span<Value> values) {
  for (Value &value : values) {
    Stored stored;
    std::memcpy(&stored, source, sizeof stored);
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): I8 holds numbers, not characters.
    value = static_cast<Value>(decode(stored));
    source += sizeof stored;
  }
}

template <typename Value>
void convertIntegers(StoredType type, const std::byte *source, std::span<Value> values) {
  switch (type) {
  case StoredType::Bool:
    return convert<uint8_t, decodeBool>(source, values);
  case StoredType::U8:
    return convert<uint8_t>(source, values);
  case StoredType::I8:
    return convert<int8_t>(source, values);
  case StoredType::U16:
    return convert<uint16_t>(source, values);
  case StoredType::I16:
    return convert<int16_t>(source, values);
  case StoredType::U32:
    return convert<uint32_t>(source, values);
  case StoredType::I32:
    return convert<int32_t>(source, values);
  case StoredType::U64:
    return convert<uint64_t, saturate>(source, values);
  case StoredType::I64:
    return convert<int64_t>(source, values);
  default:
    throw std::logic_error("floats were read as integers");
  }
}

} // namespace

std::string_view nameOf(StoredType type) { return typeInfos[static_cast<size_t>(type)].name; }

int64_t byteWidth(StoredType type) { return typeInfos[static_cast<size_t>(type)].width; }

std::optional<StoredType> storedTypeNamed(std::string_view name) {
  const auto *found = std::ranges::find(typeInfos, name, &TypeInfo::name);
  if (found == typeInfos.end())
    return std::nullopt;
  return static_cast<StoredType>(found - typeInfos.begin());
}

void StoredArray::read(int64_t first, std::span<int64_t> values) const {
  assert(first >= 0 && first + std::ssize(values) <= size);
  convertIntegers(type, data + first * byteWidth(type), values);
}

void StoredArray::read(int64_t first, std::span<float> values) const {
  assert(first >= 0 && first + std::ssize(values) <= size);
  const std::byte *source = data + first * byteWidth(type);
  switch (type) {
  case StoredType::F8E4M3:
    return convert<uint8_t, decodeE4M3>(source, values);
  case StoredType::F8E5M2:
    return convert<uint8_t, decodeE5M2>(source, values);
  case StoredType::F16:
    return convert<uint16_t, decodeF16>(source, values);
  case StoredType::BF16:
    return convert<uint16_t, decodeBF16>(source, values);
  case StoredType::F32:
    return convert<float>(source, values);
  case StoredType::F64:
    return convert<double>(source, values);
  default:
    return convertIntegers(type, source, values);
  }
}

} // namespace trainc::runtime
