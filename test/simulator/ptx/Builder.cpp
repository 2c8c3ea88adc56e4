#include "test/simulator/ptx/Builder.h"

#include <algorithm>

namespace trainc::simulator::ptx {
namespace {

struct Lifetime {
  /// Whether the value is set and then used within one basic block. Such values share registers,
  /// which keeps those of a large kernel in the processor's first cache.
  bool local = false;
  std::optional<size_t> block;
  size_t lastUse = 0;
  std::optional<uint32_t> row;
};

std::vector<Lifetime> findLifetimes(const std::vector<Instruction> &code, size_t valueCount) {
  std::vector<Lifetime> lifetimes(valueCount);
  size_t block = 0;
  for (size_t index = 0; index < code.size(); ++index) {
    const Instruction &instruction = code[index];
    // Threads that wait to converge read the operand again after others have run.
    block += instruction.control == Control::Converge;
    // Backwards, as sources are read before results are written.
    for (int operand = instruction.operandCount - 1; operand >= 0; --operand) {
      Lifetime &lifetime = lifetimes[instruction.operands[operand]];
      if (!lifetime.block)
        lifetime.local = operand < instruction.resultCount;
      else if (*lifetime.block != block)
        lifetime.local = false;
      lifetime.block = block;
      lifetime.lastUse = index;
    }
    block += instruction.control != Control::None;
  }
  return lifetimes;
}

} // namespace

Value Builder::variable(bool wide) {
  values.push_back({.wide = wide});
  return {uint32_t(values.size() - 1)};
}

Value Builder::preset(Preset::Kind kind, uint64_t value, bool wide) {
  auto [entry, isNew] = presets.try_emplace({kind, wide ? value : uint32_t(value), wide});
  if (isNew)
    entry->second = variable(wide);
  return entry->second;
}

Value Builder::emit(Instruction instruction, std::span<const Value> sources) {
  Value first{uint32_t(values.size())};
  for (int result = 0; result < instruction.resultCount; ++result) {
    instruction.operands.at(instruction.operandCount++) = values.size();
    values.push_back({.wide = instruction.wideResults, .isResult = true});
  }
  for (Value source : sources)
    instruction.operands.at(instruction.operandCount++) = source.id;
  kernel.code.push_back(instruction);
  kernel.sources.push_back(sourceText);
  return first;
}

void Builder::move(Value to, Value from) {
  if (isWide(to) != isWide(from))
    throw Unsupported("a register has the wrong size");
  auto redirectLast = [&] {
    Instruction &last = kernel.code.back();
    auto results = std::span(last.operands).first(last.resultCount);
    auto result = std::ranges::find(results, from.id);
    if (result != results.end())
      *result = to.id;
    return result != results.end();
  };
  if (values[from.id].isResult && redirectLast())
    return;
  from = isWide(from) ? cast<uint64_t, uint64_t>(from) : cast<uint32_t, uint32_t>(from);
  redirectLast();
}

Value Builder::resize(Value value, Type type, int bits) {
  bool isSigned = type.kind == Type::Signed;
  if (isWide(value) && std::min(type.bits(), bits) < 64)
    value = cast<uint32_t, uint64_t>(value);
  if (bits <= type.bits())
    return value;
  if (type.bits() == 8)
    value = isSigned ? cast<int32_t, int8_t>(value) : cast<uint32_t, uint8_t>(value);
  else if (type.bits() == 16)
    value = isSigned ? cast<int32_t, int16_t>(value) : cast<uint32_t, uint16_t>(value);
  if (bits == 64)
    value = isSigned ? cast<int64_t, int32_t>(value) : cast<uint64_t, uint32_t>(value);
  return value;
}

Value Builder::extract(Value whole, int bits, int index) {
  auto shift = [](auto x, auto amount) { return x >> amount; };
  if (isWide(whole))
    return map<uint32_t(uint64_t, uint64_t)>(shift, whole, constant<uint64_t>(bits * index));
  return map<uint32_t(uint32_t, uint32_t)>(shift, whole, constant(bits * index));
}

Value Builder::concatenate(Value low, Value high, int bits) {
  if (bits == 32)
    return map<uint64_t(uint32_t, uint32_t)>([](uint64_t l, uint64_t h) { return l | h << 32; },
                                             low, high);
  return map<uint32_t(uint32_t, uint32_t, uint32_t)>(
      [](uint32_t l, uint32_t h, uint32_t n) { return (l & ~(~0U << n)) | h << n; }, low, high,
      constant(bits));
}

uint32_t Builder::newLabel() {
  labels.emplace_back();
  return labels.size() - 1;
}

void Builder::place(uint32_t label) {
  labels[label] = kernel.code.size();
  emit({.control = Control::Join});
}

Kernel Builder::finish() {
  std::vector<Lifetime> lifetimes = findLifetimes(kernel.code, values.size());
  std::array<std::vector<uint32_t>, 2> freeRows;
  auto rowOf = [&](uint32_t id) {
    Lifetime &lifetime = lifetimes[id];
    std::vector<uint32_t> &free = freeRows[values[id].wide];
    if (!lifetime.row && lifetime.local && !free.empty()) {
      lifetime.row = free.back();
      free.pop_back();
    } else if (!lifetime.row) {
      lifetime.row = kernel.registerBytes;
      kernel.registerBytes += rowBytes(values[id].wide);
    }
    return *lifetime.row;
  };

  for (const auto &[key, value] : presets) {
    auto [kind, number, wide] = key;
    kernel.presets.push_back({kind, number, wide, rowOf(value.id)});
  }
  for (size_t index = 0; index < kernel.code.size(); ++index) {
    Instruction &instruction = kernel.code[index];
    const auto ids = instruction.operands;
    for (int operand = 0; operand < instruction.operandCount; ++operand) {
      instruction.operands[operand] = rowOf(ids[operand]);
      if (operand < instruction.resultCount && !lifetimes[ids[operand]].local)
        instruction.keepsOtherLanes = true;
    }
    for (uint32_t id : std::span(ids).first(instruction.operandCount)) {
      Lifetime &lifetime = lifetimes[id];
      if (lifetime.lastUse == index && std::exchange(lifetime.local, false))
        freeRows[values[id].wide].push_back(*lifetime.row);
    }
    if (instruction.control >= Control::Jump && instruction.control <= Control::JumpUnless) {
      if (!labels[instruction.index])
        throw Unsupported("no label for `" + std::string(kernel.sources[index]) + "`");
      instruction.index = *labels[instruction.index];
    }
  }
  return std::move(kernel);
}

} // namespace trainc::simulator::ptx
