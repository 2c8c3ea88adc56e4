// An exported program's inputs: the data, the parameters, the buffers and the constants.
#include "frontend/pt2/Constants.h"
#include "frontend/pt2/Evaluator.h"
#include "frontend/support/ParameterName.h"

using llvm::StringRef;

namespace trainc::frontend::pt2 {

/// The values come from the archive. This counts only where it was exported without them.
static Graph::Parameter describeParameter(StringRef path, Sizes shape) {
  checkParameterName(path);
  if (llvm::is_contained(shape, 0))
    fail("it has no elements: its shape is {0}", formatShape(shape));
  checkShape(shape);
  if (shape.size() >= 2)
    return {nn::Distribution::Normal, {0.0, 0.02}, std::nullopt, {path.str()}};
  bool isFactor = path.ends_with("weight") || path.ends_with("running_var");
  return {nn::Distribution::Constant, {isFactor ? 1.0 : 0.0}, std::nullopt, {path.str()}};
}

DType Evaluator::dtypeOfValue(StringRef name) const {
  if (std::optional<DType> type = program.typeOf(name).dtype)
    return *type;
  fail("it holds complex or packed numbers, which are not supported");
}

const runtime::ArchivedTensor &Evaluator::findTensor(const Input &input) const {
  for (const auto *tensors : {&archive.weights(), &archive.constants()})
    if (auto found = tensors->find(input.path); found != tensors->end())
      return found->second;
  fail("the archive does not hold it");
}

Tensor Evaluator::addData(const Input &input) {
  const TensorType &type = program.typeOf(input.name);
  Shape shape;
  for (const Size &size : type.sizes) {
    bool isDynamic = !size.symbol.empty();
    if (shape.empty() || (isDynamic && size.symbol == type.sizes.front().symbol))
      shape.push_back(batch);
    else if (isDynamic && shape.size() == 1)
      shape.push_back(interpreter.options.maxLength.value_or(size.value));
    else
      shape.push_back(size.value);
  }
  checkShape(shape);
  if (llvm::is_contained(shape, 0))
    fail("it has no elements: its shape is {0}", formatShape(shape));
  DType dtype = dtypeOfValue(input.name);
  return b.castTo(graph.addInput(input.path, shape, std::max(dtype, DType::I32)), dtype);
}

Tensor Evaluator::addParameter(const Input &input) {
  const runtime::ArchivedTensor &stored = findTensor(input);
  if (!runtime::isFloat(stored.type))
    return addBuffer(input);
  Graph::Parameter parameter = describeParameter(input.path, stored.shape);
  for (auto [other, value] : storages[stored.entry]) {
    if (*other == stored) {
      graph.findParameter(value)->paths.push_back(input.path);
      return value;
    }
  }
  // The binary reads the values; a storage that is too short for them is refused now.
  archive.read(stored);
  parameter.isFrozen = !stored.requiresGrad;
  Tensor value = graph.addParameter(stored.shape, std::move(parameter));
  storages[stored.entry].emplace_back(&stored, value);
  return value;
}

Tensor Evaluator::addBuffer(const Input &input) {
  const runtime::ArchivedTensor &stored = findTensor(input);
  Graph::Parameter buffer = describeParameter(input.path, stored.shape);
  buffer.isBuffer = true;
  DType type = dtypeOfValue(input.name);
  if (stored.shape.size() >= 2) {
    buffer.distribution = nn::Distribution::Constant;
    buffer.arguments = {0.0};
  }
  Tensor value = graph.addParameter(stored.shape, std::move(buffer), std::max(type, DType::I32));
  // A mask is saved with the other buffers, but the graph computes it.
  std::optional<runtime::SourceTensor> values = archive.read(stored);
  Tensor mask = values ? buildBandMask(b, *values, type) : Tensor();
  return mask ? mask : b.castTo(value, type);
}

Value Evaluator::addConstant(const Input &input) {
  if (std::optional<runtime::SourceTensor> values = archive.read(findTensor(input)))
    return buildConstant(b, *values, dtypeOfValue(input.name));
  return recordFailure("the constant '" + input.path + "'", "",
                       "it was exported as a fake or meta tensor, without its values");
}

void Evaluator::addInputs() {
  for (const Input &input : program.inputs) {
    Variable variable{.value = None(), .path = input.path};
    if (input.kind == Input::Kind::Data) {
      enter("input '" + input.path + "'");
      variable = {.value = addData(input)};
    } else if (input.kind == Input::Kind::Constant) {
      enter("constant '" + input.path + "'");
      variable.value = addConstant(input);
    } else {
      bool isBuffer = input.kind == Input::Kind::Buffer;
      enter((isBuffer ? "buffer '" : "parameter '") + input.path + "'");
      if (state.contains(input.path))
        fail("the program lists it twice");
      variable.value = state[input.path] = isBuffer ? addBuffer(input) : addParameter(input);
    }
    variables[input.name] = variable;
    if (const auto *tensor = variable.value.as<Tensor>()) {
      knownShapes[input.name] = Shape(shapeOf(*tensor));
      if (resizer)
        resizer->follow(nullptr, input.name, *tensor);
    }
  }
}

} // namespace trainc::frontend::pt2
