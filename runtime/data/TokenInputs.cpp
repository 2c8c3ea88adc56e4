#include "runtime/data/TokenInputs.h"

#include "runtime/program/Slots.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace trainc::runtime {

TokenInputs::TokenInputs(std::span<const Input> inputs, std::string_view why) {
  // In the order of `TokenField`.
  constexpr std::array<std::string_view, 5> names = {"input_ids", "targets", "labels",
                                                     "attention_mask", "position_ids"};
  for (const Input &input : inputs) {
    const auto *name = std::ranges::find(names, input.name);
    if (name == names.end())
      throw InputError(why, ", which fill the inputs ", join(names), ", but the model takes '",
                       input.name, "'");
    std::span shape = exampleShape(input);
    if (shape.size() != 1 || shape[0] == 0 || (length != 0 && shape[0] != length))
      throw InputError(why, ", so all inputs must have one shape [batch, length], but '",
                       input.name, "' has ", formatShape(input.train.shape));
    length = shape[0];
    fields.push_back(static_cast<TokenField>(name - names.begin()));
  }
}

bool TokenInputs::has(TokenField field) const { return std::ranges::count(fields, field) > 0; }

template <typename T>
static void store(std::span<const int64_t> values, std::span<std::byte> row) {
  for (size_t i = 0; i < values.size(); ++i) {
    auto value = static_cast<T>(values[i]);
    std::memcpy(&row[i * sizeof value], &value, sizeof value);
  }
}

void storeIntegers(std::span<const int64_t> values, ElementType type, std::span<std::byte> row) {
  switch (type) {
  case ElementType::Bool:
    return store<bool>(values, row);
  case ElementType::I32:
    return store<int32_t>(values, row);
  case ElementType::I64:
    return store<int64_t>(values, row);
  case ElementType::F32:
    return store<float>(values, row);
  default:
    throw std::logic_error("an input holds narrow floats");
  }
}

} // namespace trainc::runtime
