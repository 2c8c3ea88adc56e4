#include "runtime/train/Weights.h"

#include "runtime/files/NarrowFloats.h"
#include "runtime/program/Slots.h"
#include "runtime/support/Console.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <cmath>

namespace trainc::runtime {

/// Converts `values` piece by piece, so that neither they nor the file become resident.
static void forEachChunk(const MappedFile &file, const StoredArray &values,
                         const std::function<void(int64_t, std::span<const float>)> &visit) {
  constexpr int64_t chunkSize = 1 << 18;
  std::vector<float> chunk;
  for (int64_t first = 0; first < values.size; first += chunkSize) {
    chunk.resize(std::min(chunkSize, values.size - first));
    values.read(first, std::span(chunk));
    visit(first, chunk);
    file.releasePages();
  }
}

bool StartingWeights::equal(const StoredArray &first, const StoredArray &second) const {
  bool same = true;
  std::vector<float> other;
  forEachChunk(file, first, [&](int64_t position, std::span<const float> chunk) {
    other.resize(chunk.size());
    second.read(position, std::span(other));
    same = same && std::ranges::equal(chunk, other);
  });
  return same;
}

const StoredTensor *StartingWeights::match(const Parameter &parameter,
                                           std::vector<std::string> &unused) const {
  std::vector<std::string> names = parameter.aliases;
  names.insert(names.begin(), parameter.name);
  const StoredTensor *chosen = nullptr;
  std::string chosenName;
  for (const std::string &name : names) {
    const StoredTensor *tensor = file.find(name);
    if (!tensor)
      continue;
    std::erase(unused, name);
    std::string subject = concat(file.path(), ": tensor '", name, "'");
    if (tensor->shape != parameter.slot.shape)
      throw InputError(subject, " has the shape ", formatShape(tensor->shape),
                       ", but the model's parameter has ", formatShape(parameter.slot.shape));
    if (!isFloat(tensor->elements.type))
      throw InputError(subject, " holds ", nameOf(tensor->elements.type),
                       ", but weights are floats");
    if (chosen && !equal(chosen->elements, tensor->elements))
      throw InputError(subject, " differs from '", chosenName,
                       "', but the model ties the two into one parameter");
    chosen = tensor;
    chosenName = name;
  }
  return chosen;
}

StartingWeights::StartingWeights(const std::string &path, std::span<const Parameter> parameters)
    : file(path) {
  std::vector<std::string> unused = file.names();
  std::vector<std::string> missing;
  for (const Parameter &parameter : parameters) {
    if (const StoredTensor *tensor = match(parameter, unused))
      matches.emplace_back(&parameter, tensor);
    else
      missing.push_back(parameter.name);
  }
  isComplete = missing.empty();
  if (matches.empty() && !isComplete)
    throw InputError(path, " holds none of the model's parameters: it has ",
                     unused.empty() ? "nothing" : abbreviate(unused), "; the model has ",
                     abbreviate(missing));
  if (!missing.empty())
    warn(path, " is missing ", countOf(std::ssize(missing), "parameter"),
         ", initialised from the seed instead: ", abbreviate(missing));
  if (!unused.empty())
    warn(path, " has ", countOf(std::ssize(unused), "unused tensor"),
         ", for which the model has no parameter: ", abbreviate(unused));
}

/// The largest power of two by which `values` can be multiplied and still fit f16.
static float scaleForF16(const MappedFile &file, const StoredArray &values) {
  // The scale and its inverse must both be normal numbers.
  constexpr int largestExponent = 126;
  double amax = 0;
  forEachChunk(file, values, [&](int64_t, std::span<const float> chunk) {
    for (float value : chunk)
      amax = std::max<double>(amax, std::abs(value));
  });
  if (amax == 0 || std::isinf(amax))
    return 1;
  return std::ldexp(1.0F, std::min(std::ilogb(largestF16 / amax), largestExponent));
}

void StartingWeights::copy(const StoredArray &values, const Parameter &parameter,
                           Device &device) const {
  float scale = 1;
  if (parameter.scaleOffset) {
    scale = scaleForF16(file, values);
    device.writeScalar(*parameter.scaleOffset, 1 / scale);
  }
  const Slot &slot = parameter.slot;
  auto *encode = slot.type == ElementType::BF16 ? encodeBF16 : encodeF16;
  std::vector<uint16_t> narrow;
  forEachChunk(file, values, [&](int64_t first, std::span<const float> chunk) {
    if (slot.type == ElementType::F32)
      return device.write(placeOf(slot, first), std::as_bytes(chunk));
    narrow.clear();
    for (float value : chunk)
      narrow.push_back(encode(value * scale));
    device.write(placeOf(slot, first), std::as_bytes(std::span(narrow)));
  });
}

void StartingWeights::copyTo(Device &device) const {
  for (const auto &[parameter, tensor] : matches)
    copy(tensor->elements, *parameter, device);
}

static StoredType savedType(const Parameter &parameter) {
  if (parameter.scaleOffset || parameter.slot.type == ElementType::F32)
    return StoredType::F32;
  return parameter.slot.type == ElementType::BF16 ? StoredType::BF16 : StoredType::F16;
}

/// The values in their saved type. Those that have a scale are widened into `buffer`.
static std::span<const std::byte> savedBytes(const Parameter &parameter, Device &device,
                                             std::vector<float> &buffer) {
  const Slot &slot = parameter.slot;
  if (!parameter.scaleOffset)
    return device.read(placeOf(slot), byteSize(slot));
  auto scale = device.readScalar<float>(*parameter.scaleOffset);
  StoredArray stored{StoredType::F16, device.read(placeOf(slot), byteSize(slot)).data(),
                     elementCount(slot.shape)};
  buffer.resize(stored.size);
  stored.read(0, std::span(buffer));
  for (float &value : buffer)
    value *= scale;
  return std::as_bytes(std::span(buffer));
}

void saveWeights(const std::string &path, std::span<const Parameter> parameters, Device &device) {
  std::vector<float> buffer;
  std::vector<TensorToWrite> tensors;
  // With the widest first, every tensor is aligned, as readers that map the file need.
  for (StoredType type : {StoredType::F32, StoredType::BF16, StoredType::F16})
    for (const Parameter &parameter : parameters)
      if (savedType(parameter) == type)
        tensors.push_back({parameter.name, type, parameter.slot.shape,
                           [&] { return savedBytes(parameter, device, buffer); }});
  writeSafetensors(path, tensors);
}

} // namespace trainc::runtime
