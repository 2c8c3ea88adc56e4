#include "test/simulator/cudnn/Graph.h"

#include "test/simulator/Device.h"

#include <algorithm>
#include <set>

namespace trainc::simulator::cudnn {
namespace {

using Kind = Operation::Kind;

Shape swapLastTwo(Shape shape) {
  std::swap(shape[Rows], shape[Columns]);
  return shape;
}

Shape readAxes(const Descriptor &tensor, Descriptor::Name name) {
  std::vector<int64_t> values = tensor.list<int64_t>(name);
  // The front end gives a scalar one axis.
  if (values == std::vector<int64_t>{1})
    return {1, 1, 1, 1};
  requireOfGraph(values.size() == 4, "a tensor must have four axes");
  requireOfGraph(std::ranges::min(values) > 0, "sizes and strides must be positive");
  return {values[0], values[1], values[2], values[3]};
}

class GraphReader {
public:
  Graph read(const Descriptor &operationGraph) {
    for (const auto &operation : operationGraph.children(CUDNN_ATTR_OPERATIONGRAPH_OPS))
      readOperation(*operation);
    sortOperations();
    return std::move(graph);
  }

private:
  void readOperation(const Descriptor &operation) {
    switch (operation.kind()) {
    case CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR:
      return readPointwise(operation);
    case CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR:
      return readProduct(operation);
    case CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR:
      return readReduction(operation);
    case CUDNN_BACKEND_OPERATION_RESHAPE_DESCRIPTOR:
      return readReshape(operation);
    case CUDNN_BACKEND_OPERATION_SDPA_FWD_DESCRIPTOR:
      return readAttention(operation);
    default:
      violation("cudnn-descriptor", "an operation graph holds a descriptor that is no operation");
    }
  }

  int64_t readTensor(const Descriptor &operation, Descriptor::Name name) {
    const Descriptor &descriptor = operation.child(name);
    descriptor.requireFinalized(CUDNN_BACKEND_TENSOR_DESCRIPTOR);
    Tensor tensor{.type = descriptor.value<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE),
                  .shape = readAxes(descriptor, CUDNN_ATTR_TENSOR_DIMENSIONS),
                  .strides = readAxes(descriptor, CUDNN_ATTR_TENSOR_STRIDES),
                  .alignment = descriptor.value<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT),
                  .isVirtual = descriptor.flag(CUDNN_ATTR_TENSOR_IS_VIRTUAL),
                  .byValue = descriptor.flag(CUDNN_ATTR_TENSOR_IS_BY_VALUE)};
    auto id = descriptor.value<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID);
    if (graph.tensors.emplace(id, tensor).first->second != tensor)
      violation("cudnn-descriptor", "two different tensors have the id " + std::to_string(id));
    return id;
  }

  void readPointwise(const Descriptor &operation) {
    const Descriptor &pointwise = operation.child(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR);
    Operation result;
    for (auto name : {CUDNN_ATTR_OPERATION_POINTWISE_XDESC, CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                      CUDNN_ATTR_OPERATION_POINTWISE_TDESC})
      if (operation.has(name))
        result.inputs.push_back(readTensor(operation, name));
    for (auto name : {CUDNN_ATTR_OPERATION_POINTWISE_ALPHA1, CUDNN_ATTR_OPERATION_POINTWISE_ALPHA2})
      requireOfGraph(!operation.has(name) || operation.value<float>(name) == 1,
                     "a pointwise operation must not scale its inputs");
    auto precision = pointwise.value<cudnnDataType_t>(CUDNN_ATTR_POINTWISE_MATH_PREC);
    requireOfGraph(precision == CUDNN_DATA_FLOAT || precision == CUDNN_DATA_INT32 ||
                       precision == CUDNN_DATA_BOOLEAN,
                   "the compute type must be FLOAT");
    result.output = readTensor(operation, CUDNN_ATTR_OPERATION_POINTWISE_YDESC);
    result.mode = pointwise.value<cudnnPointwiseMode_t>(CUDNN_ATTR_POINTWISE_MODE);
    if (pointwise.has(CUDNN_ATTR_POINTWISE_AXIS))
      result.axis = pointwise.value<int64_t>(CUDNN_ATTR_POINTWISE_AXIS);
    graph.operations.push_back(result);
  }

  void readProduct(const Descriptor &operation) {
    const Descriptor &product = operation.child(CUDNN_ATTR_OPERATION_MATMUL_DESC);
    requireOfGraph(product.value<cudnnDataType_t>(CUDNN_ATTR_MATMUL_COMP_TYPE) == CUDNN_DATA_FLOAT,
                   "the compute type must be FLOAT");
    add(Kind::Product,
        {readTensor(operation, CUDNN_ATTR_OPERATION_MATMUL_ADESC),
         readTensor(operation, CUDNN_ATTR_OPERATION_MATMUL_BDESC)},
        readTensor(operation, CUDNN_ATTR_OPERATION_MATMUL_CDESC));
  }

  void readReduction(const Descriptor &operation) {
    const Descriptor &reduction = operation.child(CUDNN_ATTR_OPERATION_REDUCTION_DESC);
    // cuDNN deprecates the type of this attribute, but not the attribute.
    auto combiner = reduction.value<int32_t>(CUDNN_ATTR_REDUCTION_OPERATOR);
    requireOfGraph(combiner == CUDNN_REDUCE_TENSOR_ADD || combiner == CUDNN_REDUCE_TENSOR_MAX,
                   "a reduction must be a sum or a maximum");
    requireOfGraph(reduction.value<cudnnDataType_t>(CUDNN_ATTR_REDUCTION_COMP_TYPE) ==
                       CUDNN_DATA_FLOAT,
                   "the compute type must be FLOAT");
    add(combiner == CUDNN_REDUCE_TENSOR_ADD ? Kind::Sum : Kind::Maximum,
        {readTensor(operation, CUDNN_ATTR_OPERATION_REDUCTION_XDESC)},
        readTensor(operation, CUDNN_ATTR_OPERATION_REDUCTION_YDESC));
  }

  /// A reshape is another view of the same memory.
  void readReshape(const Descriptor &operation) {
    int64_t input = readTensor(operation, CUDNN_ATTR_OPERATION_RESHAPE_XDESC);
    int64_t output = readTensor(operation, CUDNN_ATTR_OPERATION_RESHAPE_YDESC);
    const Tensor &before = graph.tensors.at(input);
    const Tensor &after = graph.tensors.at(output);
    for (Axis axis : {Examples, Heads, Rows, Columns})
      requireOfGraph(
          after.shape[axis] == swapLastTwo(before.shape)[axis] &&
              (after.shape[axis] == 1 || after.strides[axis] == swapLastTwo(before.strides)[axis]),
          "a reshape must swap the last two axes");
    add(Kind::Transpose, {input}, output);
  }

  void readAttention(const Descriptor &operation) {
    int64_t query = readTensor(operation, CUDNN_ATTR_OPERATION_SDPA_FWD_QDESC);
    int64_t key = readTensor(operation, CUDNN_ATTR_OPERATION_SDPA_FWD_KDESC);
    int64_t value = readTensor(operation, CUDNN_ATTR_OPERATION_SDPA_FWD_VDESC);
    int64_t result = readTensor(operation, CUDNN_ATTR_OPERATION_SDPA_FWD_ODESC);
    Shape keyShape = graph.tensors.at(key).shape;
    Shape square = graph.tensors.at(query).shape;
    Shape column = square;
    square[Columns] = keyShape[Rows];
    column[Columns] = 1;
    cudnnDataType_t type = graph.tensors.at(query).type;

    int64_t turned = add(Kind::Transpose, {key}, temporary(swapLastTwo(keyShape), type));
    int64_t scores = add(Kind::Product, {query, turned}, temporary(square));
    if (operation.has(CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC))
      scores = add(CUDNN_POINTWISE_MUL,
                   {scores, readTensor(operation, CUDNN_ATTR_OPERATION_SDPA_FWD_SCALEDESC)},
                   temporary(square));
    int64_t maximum = add(Kind::Maximum, {scores}, temporary(column));
    int64_t shifted = add(CUDNN_POINTWISE_SUB, {scores, maximum}, temporary(square));
    int64_t powers = add(CUDNN_POINTWISE_EXP, {shifted}, temporary(square));
    int64_t sum = add(Kind::Sum, {powers}, temporary(column));
    int64_t weights = add(CUDNN_POINTWISE_DIV, {powers, sum}, temporary(square, type));
    add(Kind::Product, {weights, value}, result);
    if (operation.has(CUDNN_ATTR_OPERATION_SDPA_FWD_STATSDESC))
      add(CUDNN_POINTWISE_ADD, {maximum, add(CUDNN_POINTWISE_LOG, {sum}, temporary(column))},
          readTensor(operation, CUDNN_ATTR_OPERATION_SDPA_FWD_STATSDESC));
  }

  int64_t temporary(Shape shape, cudnnDataType_t type = CUDNN_DATA_FLOAT) {
    graph.tensors[nextTemporary] = {.type = type, .shape = shape};
    return nextTemporary++;
  }

  int64_t add(Kind kind, std::vector<int64_t> inputs, int64_t output) {
    graph.operations.push_back({kind, std::move(inputs), output});
    return output;
  }

  int64_t add(cudnnPointwiseMode_t mode, std::vector<int64_t> inputs, int64_t output) {
    graph.operations.push_back({Kind::Pointwise, std::move(inputs), output, mode});
    return output;
  }

  void sortOperations() {
    std::set<int64_t> known;
    for (const auto &[id, tensor] : graph.tensors)
      if (!tensor.isVirtual && !graph.producerOf(id))
        known.insert(id);
    auto isReady = [&](const Operation &operation) {
      return std::ranges::all_of(operation.inputs, [&](int64_t id) { return known.contains(id); });
    };
    for (auto next = graph.operations.begin(); next != graph.operations.end(); ++next) {
      auto ready = std::find_if(next, graph.operations.end(), isReady);
      requireOfGraph(ready != graph.operations.end(), "each virtual tensor must be computed");
      std::iter_swap(next, ready);
      requireOfGraph(known.insert(next->output).second, "no tensor may be computed twice");
    }
  }

  Graph graph;
  int64_t nextTemporary = INT64_MIN;
};

} // namespace

std::optional<numerics::Format> Tensor::format() const {
  switch (type) {
  case CUDNN_DATA_FLOAT:
    return numerics::Format::F32;
  case CUDNN_DATA_HALF:
    return numerics::Format::F16;
  case CUDNN_DATA_BFLOAT16:
    return numerics::Format::BF16;
  default:
    return std::nullopt;
  }
}

const Operation *Graph::producerOf(int64_t tensor) const {
  auto found = std::ranges::find(operations, tensor, &Operation::output);
  return found == operations.end() ? nullptr : &*found;
}

void requireOfGraph(bool holds, const std::string &rule) {
  if (!holds)
    throw NoEngine{rule};
}

Graph readGraph(const Descriptor &operationGraph) {
  operationGraph.requireFinalized(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  return GraphReader().read(operationGraph);
}

} // namespace trainc::simulator::cudnn
