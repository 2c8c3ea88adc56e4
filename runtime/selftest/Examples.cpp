#include "runtime/selftest/Examples.h"

#include "runtime/files/Safetensors.h"
#include "runtime/program/Slots.h"

#include <algorithm>
#include <random>

namespace trainc::runtime {

/// An integer that the model does not use as an index, as it stands, is taken to be 0 or 1.
static int64_t limitOf(const Input &input) {
  if (input.ranges.empty())
    return 2;
  return std::ranges::min(input.ranges, {}, &IndexRange::limit).limit;
}

static std::vector<int64_t> drawIntegers(const Input &input, int64_t count,
                                         std::mt19937_64 &random) {
  std::vector<int64_t> values(count, 1);
  if (input.name == "attention_mask")
    return values;
  int64_t limit = limitOf(input);
  for (int64_t i = 0; i < count; ++i)
    values[i] = input.name == "position_ids" ? i % input.train.shape.back()
                                             : static_cast<int64_t>(random() % limit);
  return values;
}

static std::vector<float> drawFloats(int64_t count, std::mt19937_64 &random) {
  std::vector<float> values(count);
  // From 0 to 1, which is valid as a probability and under a root too.
  std::ranges::generate(values, [&] { return std::generate_canonical<float, 24>(random); });
  return values;
}

void writeRandomExamples(const std::string &path, std::span<const Input> inputs, int64_t examples) {
  // NOLINTNEXTLINE(bugprone-random-generator-seed): every rank must draw the same.
  std::mt19937_64 random(1);
  std::vector<int64_t> integers;
  std::vector<float> floats;
  std::vector<TensorToWrite> tensors;
  for (const Input &input : inputs) {
    std::vector<int64_t> shape = input.train.shape;
    shape.front() = examples;
    bool isFloat = input.train.type == ElementType::F32;
    auto draw = [&, isFloat, count = elementCount(shape)] {
      if (isFloat)
        return std::as_bytes(std::span(floats = drawFloats(count, random)));
      return std::as_bytes(std::span(integers = drawIntegers(input, count, random)));
    };
    tensors.push_back({input.name, isFloat ? StoredType::F32 : StoredType::I64, shape, draw});
  }
  writeSafetensors(path, tensors);
}

} // namespace trainc::runtime
