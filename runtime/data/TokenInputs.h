// The inputs that tokens can fill.
#pragma once

#include "runtime/program/Manifest.h"

#include <span>

namespace trainc::runtime {

enum class TokenField : uint8_t { Ids, Targets, Labels, Mask, Positions };

struct TokenInputs {
  /// Throws an `InputError` that starts with `why` unless every input has one of the known names,
  /// and all have one shape [batch, length].
  TokenInputs(std::span<const Input> inputs, std::string_view why);

  bool has(TokenField field) const;

  /// One for each input.
  std::vector<TokenField> fields;
  int64_t length = 0;
};

/// Writes integers in an input's type.
void storeIntegers(std::span<const int64_t> values, ElementType type, std::span<std::byte> row);

} // namespace trainc::runtime
