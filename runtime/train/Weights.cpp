#include "runtime/train/Weights.h"

#include "runtime/program/Slots.h"
#include "runtime/support/Console.h"
#include "runtime/support/Error.h"

#include <algorithm>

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

void StartingWeights::copyTo(Device &device) const {
  for (const auto &[parameter, tensor] : matches)
    forEachChunk(file, tensor->elements, [&](int64_t first, std::span<const float> chunk) {
      device.write(parameter->slot.offset + first * byteWidth(ElementType::F32),
                   std::as_bytes(chunk));
    });
}

void saveWeights(const std::string &path, std::span<const Parameter> parameters, Device &device) {
  std::vector<TensorToWrite> tensors;
  for (const Parameter &parameter : parameters)
    tensors.push_back({parameter.name, StoredType::F32, parameter.slot.shape, [&] {
                         return device.read(parameter.slot.offset, byteSize(parameter.slot));
                       }});
  writeSafetensors(path, tensors);
}

} // namespace trainc::runtime
