#include "test/simulator/cudnn/Engine.h"

#include "test/simulator/Device.h"
#include "test/simulator/cudnn/Evaluate.h"

#include <algorithm>
#include <cstdlib>

namespace trainc::simulator::cudnn {
namespace {

using Kind = Operation::Kind;

int64_t roundUp(int64_t size, int64_t multiple) {
  return (size + multiple - 1) / multiple * multiple;
}

void checkPointwise(const Graph &graph, const Operation &operation) {
  requireOfGraph(countInputs(operation.mode) == operation.inputs.size(),
                 "attention has no such pointwise operation");
  requireOfGraph(operation.mode != CUDNN_POINTWISE_GEN_INDEX || operation.axis == Rows ||
                     operation.axis == Columns,
                 "an index must count rows or columns");
  Shape result = graph.tensors.at(operation.output).shape;
  for (int64_t input : operation.inputs)
    for (Axis axis : {Examples, Heads, Rows, Columns}) {
      int64_t size = graph.tensors.at(input).shape[axis];
      requireOfGraph(size == 1 || size == result[axis], "a pointwise input must broadcast");
    }
}

void checkProduct(const Graph &graph, const Operation &operation) {
  Shape a = graph.tensors.at(operation.inputs[0]).shape;
  Shape b = graph.tensors.at(operation.inputs[1]).shape;
  Shape c = graph.tensors.at(operation.output).shape;
  requireOfGraph(a[Columns] == b[Rows] && c == Shape{a[Examples], a[Heads], a[Rows], b[Columns]} &&
                     a[Examples] == b[Examples] && a[Heads] % b[Heads] == 0,
                 "the shapes of a product must agree");
}

void checkReduction(const Graph &graph, const Operation &operation) {
  Shape input = graph.tensors.at(operation.inputs[0]).shape;
  Shape output = graph.tensors.at(operation.output).shape;
  bool ofColumns = output == Shape{input[Examples], input[Heads], input[Rows], 1};
  bool ofHeads = output == Shape{input[Examples], output[Heads], input[Rows], input[Columns]} &&
                 input[Heads] % output[Heads] == 0;
  requireOfGraph(ofColumns || ofHeads, "a reduction must run over columns, or groups of heads");
}

bool isPacked(const Tensor &tensor) {
  int64_t stride = 1;
  for (Axis axis : {Columns, Rows, Heads, Examples}) {
    if (tensor.shape[axis] > 1 && tensor.strides[axis] != stride)
      return false;
    stride *= tensor.shape[axis];
  }
  return true;
}

/// Queries, keys, values, results and their gradients. Keys and values may be listed transposed.
void checkHeadTensor(const Tensor &tensor, const Plan &plan) {
  requireOfGraph(tensor.format() == plan.format, "the operands must have one 16-bit type");
  requireOfGraph(tensor.alignment % 16 == 0, "the operands must be aligned to 16 bytes");
  Axis width = tensor.strides[Columns] == 1 && tensor.shape[Columns] > 1 ? Columns : Rows;
  requireOfGraph(tensor.strides[width] == 1, "a head's elements must be consecutive");
  requireOfGraph(tensor.shape[width] % 8 == 0, "the head size must be a multiple of 8");
  bool takesWideHeads = !plan.backward || architecture() == 90;
  requireOfGraph(tensor.shape[width] <= (takesWideHeads ? 256 : 128), "the head size is too large");
  for (Axis axis : {Examples, Heads, Rows, Columns})
    requireOfGraph(axis == width || tensor.shape[axis] == 1 || tensor.strides[axis] % 8 == 0,
                   "the strides must be multiples of 16 bytes");
}

bool isRead(const Graph &graph, int64_t id) {
  return std::ranges::any_of(graph.operations, [&](const Operation &operation) {
    return std::ranges::count(operation.inputs, id) > 0;
  });
}

void checkTensors(Plan &plan) {
  const Graph &graph = plan.graph;
  bool hasAccumulator = false;
  for (const auto &[id, tensor] : graph.tensors) {
    const Operation *producer = graph.producerOf(id);
    if (tensor.byValue) {
      requireOfGraph(!producer && tensor.shape == Shape{1, 1, 1, 1} &&
                         (tensor.type == CUDNN_DATA_FLOAT || tensor.type == CUDNN_DATA_INT32),
                     "a tensor that is passed by value must be one FLOAT or INT32");
    } else if (tensor.isVirtual) {
      requireOfGraph(tensor.type == CUDNN_DATA_FLOAT || tensor.format() == plan.format ||
                         tensor.type == CUDNN_DATA_INT32 || tensor.type == CUDNN_DATA_BOOLEAN,
                     "the intermediate type must be FLOAT");
    } else if (tensor.shape[Columns] == 1 && tensor.type == CUDNN_DATA_FLOAT) {
      requireOfGraph(isPacked(tensor), "the statistics must be packed");
    } else if (plan.backward && producer && isRead(graph, id)) {
      requireOfGraph(tensor.type == CUDNN_DATA_FLOAT, "an accumulator must be FLOAT");
      hasAccumulator = true;
    } else {
      requireOfGraph(tensor.shape[Columns] > 1 || (!producer && tensor.strides[Columns] > 1),
                     "the statistics must be FLOAT");
      checkHeadTensor(tensor, plan);
    }
  }
  plan.deterministic = !hasAccumulator;
}

/// The one exponential of either pass has the shape of the scores.
Shape findScores(const Graph &graph) {
  auto isExponential = [](const Operation &operation) {
    return operation.mode == CUDNN_POINTWISE_EXP;
  };
  requireOfGraph(std::ranges::count_if(graph.operations, isExponential) == 1,
                 "attention has one softmax");
  return graph.tensors.at(std::ranges::find_if(graph.operations, isExponential)->output).shape;
}

void planWorkspace(Plan &plan) {
  Shape scores = findScores(plan.graph);
  plan.workspaceBytes = 256;
  if (!plan.backward)
    return;
  requireOfGraph(scores[Rows] > 1 || scores[Columns] > 1, "one query and one key have no backward");
  if (!plan.deterministic || architecture() < 90)
    return;
  // The gradient of the scores is stored whole.
  plan.workspaceBytes += 2 * scores[Examples] * scores[Heads] * roundUp(scores[Rows], 64) *
                         roundUp(scores[Columns], 128);
}

bool isSwitchedOff(bool backward) {
  const char *passes = std::getenv("TRAINC_SIM_NO_ENGINE");
  return passes && std::string_view(passes) != (backward ? "forward" : "backward");
}

} // namespace

Plan planAttention(Graph graph) {
  for (const Operation &operation : graph.operations) {
    if (operation.kind == Kind::Pointwise)
      checkPointwise(graph, operation);
    else if (operation.kind == Kind::Product)
      checkProduct(graph, operation);
    else if (operation.kind != Kind::Transpose)
      checkReduction(graph, operation);
  }
  int64_t products = std::ranges::count(graph.operations, Kind::Product, &Operation::kind);
  requireOfGraph(products == 2 || products == 5, "attention has two products, or five backward");

  // Either pass starts with a product of two of its inputs.
  const Operation &first = *std::ranges::find(graph.operations, Kind::Product, &Operation::kind);
  std::optional<numerics::Format> format = graph.tensors.at(first.inputs[0]).format();
  requireOfGraph(format && sizeOf(*format) == 2, "the operands must have one 16-bit type");

  Plan plan{.graph = std::move(graph), .backward = products == 5, .format = *format};
  checkTensors(plan);
  planWorkspace(plan);
  requireOfGraph(!isSwitchedOff(plan.backward), "TRAINC_SIM_NO_ENGINE is set");
  return plan;
}

} // namespace trainc::simulator::cudnn
