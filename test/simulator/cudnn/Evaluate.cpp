#include "test/simulator/cudnn/Evaluate.h"

#include "test/simulator/numerics/Product.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace trainc::simulator::cudnn {
namespace {

using Kind = Operation::Kind;
using numerics::MatrixView;

/// Some heads of one example, packed. An axis of size 1 broadcasts.
struct Block {
  Block(int64_t heads, int64_t rows, int64_t columns, float value = 0)
      : heads(heads), rows(rows), columns(columns), values(heads * rows * columns, value) {}

  std::span<float> row(int64_t head, int64_t index) {
    return std::span(values).subspan((head % heads * rows + index % rows) * columns, columns);
  }
  MatrixView matrix(int64_t head) {
    return MatrixView::rowMajor(row(head, 0).data(), rows, columns);
  }

  int64_t heads;
  int64_t rows;
  int64_t columns;
  std::vector<float> values;
};

Block transpose(Block &input) {
  Block result(input.heads, input.columns, input.rows);
  for (int64_t head = 0; head < result.heads; ++head) {
    MatrixView turned = input.matrix(head).transposed();
    for (int64_t row = 0; row < result.rows; ++row) {
      std::span<float> target = result.row(head, row);
      for (int64_t column = 0; column < result.columns; ++column)
        target[column] = turned.at(row, column);
    }
  }
  return result;
}

/// The rows of a pointwise operation's inputs, each as long as that of the result.
struct InputRows {
  std::array<const float *, 3> inputs = {};
  std::span<float> result;

  void apply(auto function) const {
    for (size_t i = 0; i < result.size(); ++i) {
      if constexpr (std::invocable<decltype(function), float>)
        result[i] = function(inputs[0][i]);
      else if constexpr (std::invocable<decltype(function), float, float>)
        result[i] = function(inputs[0][i], inputs[1][i]);
      else
        result[i] = function(inputs[0][i], inputs[1][i], inputs[2][i]);
    }
  }
};

void applyPointwise(const Operation &operation, const InputRows &rows, int64_t row) {
  switch (operation.mode) {
  case CUDNN_POINTWISE_GEN_INDEX:
    if (operation.axis == Rows)
      std::ranges::fill(rows.result, row);
    else
      std::iota(rows.result.begin(), rows.result.end(), 0);
    return;
  case CUDNN_POINTWISE_EXP:
    return rows.apply([](float x) { return x == -INFINITY ? 0 : std::exp(x); });
  case CUDNN_POINTWISE_LOG:
    return rows.apply([](float x) { return std::log(x); });
  case CUDNN_POINTWISE_ADD:
    return rows.apply(std::plus<float>());
  case CUDNN_POINTWISE_SUB:
    return rows.apply(std::minus<float>());
  case CUDNN_POINTWISE_MUL:
    return rows.apply(std::multiplies<float>());
  case CUDNN_POINTWISE_DIV:
    return rows.apply(std::divides<float>());
  case CUDNN_POINTWISE_CMP_GE:
    return rows.apply(std::greater_equal<float>());
  case CUDNN_POINTWISE_CMP_GT:
    return rows.apply(std::greater<float>());
  case CUDNN_POINTWISE_BINARY_SELECT:
    return rows.apply(
        [](float x, float otherwise, float test) { return test != 0 ? x : otherwise; });
  default:
    return rows.apply([](float x) { return x; });
  }
}

/// The graph on one example, and one of the groups of heads that share no key and no value.
class Slice {
public:
  Slice(const Plan &plan, const Bindings &bindings, Memory &memory, int64_t groups) : plan(plan) {
    for (auto [id, value] : bindings.values)
      blocks.emplace(id, Block(1, 1, 1, value));
    for (auto [id, address] : bindings.addresses) {
      numerics::Region region = regionOf(plan.graph, id, address);
      if (plan.graph.producerOf(id))
        outputs[id] = memory.write(address, region.extent(), region.name);
      else
        inputs[id] = memory.read(address, region.extent(), region.name);
    }
    for (const auto &[id, tensor] : plan.graph.tensors)
      blocks.try_emplace(id, std::max<int64_t>(tensor.shape[Heads] / groups, 1), tensor.shape[Rows],
                         tensor.shape[Columns]);
  }

  void run(int64_t example, int64_t group) {
    for (auto [id, data] : inputs)
      loadInput(plan.graph.tensors.at(id), data, example, group, blocks.at(id));
    for (const Operation &operation : plan.graph.operations) {
      const Tensor &tensor = plan.graph.tensors.at(operation.output);
      Block &result = blocks.at(operation.output);
      runOperation(operation, result);
      if (tensor.format())
        roundTo(*tensor.format(), result.values);
      if (tensor.inMemory())
        forEachRow(tensor, example, group, result, [&](std::span<float> row, int64_t offset) {
          store(*tensor.format(), row, outputs.at(operation.output) + offset);
        });
    }
  }

private:
  /// Gives each row of the block with its offset in bytes.
  static void forEachRow(const Tensor &tensor, int64_t example, int64_t group, Block &block,
                         auto visit) {
    for (int64_t head = 0; head < block.heads; ++head)
      for (int64_t row = 0; row < block.rows; ++row) {
        int64_t offset =
            example % tensor.shape[Examples] * tensor.strides[Examples] +
            (group * block.heads + head) % tensor.shape[Heads] * tensor.strides[Heads] +
            row * tensor.strides[Rows];
        visit(block.row(head, row), offset * sizeOf(*tensor.format()));
      }
  }

  static void loadInput(Tensor tensor, const std::byte *data, int64_t example, int64_t group,
                        Block &block) {
    auto loadRow = [&](std::span<float> row, int64_t offset) {
      load(*tensor.format(), data + offset, row);
    };
    if (tensor.strides[Columns] == 1 || block.columns == 1)
      return forEachRow(tensor, example, group, block, loadRow);
    Block stored(block.heads, block.columns, block.rows);
    tensor.strides[Rows] = tensor.strides[Columns];
    forEachRow(tensor, example, group, stored, loadRow);
    block = transpose(stored);
  }

  void runOperation(const Operation &operation, Block &result) {
    Block &input = blocks.at(operation.inputs[0]);
    switch (operation.kind) {
    case Kind::Pointwise:
      return runPointwise(operation, result);
    case Kind::Product:
      return runProduct(input, blocks.at(operation.inputs[1]), result);
    case Kind::Sum:
      return reduce(input, result, 0, std::plus<float>());
    case Kind::Maximum:
      return reduce(input, result, -INFINITY, [](float x, float y) { return std::max(x, y); });
    case Kind::Transpose:
      result = transpose(input);
      return;
    }
  }

  void runPointwise(const Operation &operation, Block &result) {
    std::array<std::vector<float>, 3> repeated;
    for (int64_t head = 0; head < result.heads; ++head)
      for (int64_t row = 0; row < result.rows; ++row) {
        InputRows rows{.result = result.row(head, row)};
        for (size_t i = 0; i < operation.inputs.size(); ++i) {
          std::span<float> input = blocks.at(operation.inputs[i]).row(head, row);
          if (input.size() == 1) {
            repeated[i].assign(result.columns, input[0]);
            input = repeated[i];
          }
          rows.inputs[i] = input.data();
        }
        applyPointwise(operation, rows, row);
      }
  }

  /// Consecutive heads of `lhs` share one of `rhs`.
  void runProduct(Block lhs, Block rhs, Block &result) const {
    roundTo(plan.format, lhs.values);
    roundTo(plan.format, rhs.values);
    for (int64_t head = 0; head < result.heads; ++head)
      multiply(lhs.matrix(head), rhs.matrix(head * rhs.heads / lhs.heads),
               result.row(head, 0).data());
  }

  static void reduce(Block &input, Block &result, float initial, auto combine) {
    std::ranges::fill(result.values, initial);
    for (int64_t head = 0; head < input.heads; ++head)
      for (int64_t row = 0; row < input.rows; ++row) {
        std::span<float> terms = input.row(head, row);
        std::span<float> totals = result.row(head * result.heads / input.heads, row);
        if (totals.size() == 1)
          totals[0] = std::accumulate(terms.begin(), terms.end(), totals[0], combine);
        else
          std::ranges::transform(totals, terms, totals.begin(), combine);
      }
  }

  const Plan &plan;
  std::map<int64_t, const std::byte *> inputs;
  std::map<int64_t, std::byte *> outputs;
  std::map<int64_t, Block> blocks;
};

} // namespace

size_t countInputs(cudnnPointwiseMode_t mode) {
  switch (mode) {
  case CUDNN_POINTWISE_IDENTITY:
  case CUDNN_POINTWISE_GEN_INDEX:
  case CUDNN_POINTWISE_EXP:
  case CUDNN_POINTWISE_LOG:
    return 1;
  case CUDNN_POINTWISE_ADD:
  case CUDNN_POINTWISE_SUB:
  case CUDNN_POINTWISE_MUL:
  case CUDNN_POINTWISE_DIV:
  case CUDNN_POINTWISE_CMP_GE:
  case CUDNN_POINTWISE_CMP_GT:
    return 2;
  case CUDNN_POINTWISE_BINARY_SELECT:
    return 3;
  default:
    return 0;
  }
}

numerics::Region regionOf(const Graph &graph, int64_t id, const void *address) {
  const Tensor &tensor = graph.tensors.at(id);
  int64_t size = sizeOf(*tensor.format());
  numerics::Region region{.name = "tensor " + std::to_string(id),
                          .address = address,
                          .runBytes = size,
                          .alignment = tensor.alignment,
                          .written = graph.producerOf(id) != nullptr};
  for (Axis axis : {Columns, Rows, Heads, Examples}) {
    if (tensor.strides[axis] * size == region.runBytes)
      region.runBytes *= tensor.shape[axis];
    else
      region.axes.push_back({tensor.shape[axis], tensor.strides[axis] * size});
  }
  return region;
}

void evaluate(const Plan &plan, const Bindings &bindings, Memory &memory) {
  int64_t examples = 1;
  int64_t groups = 0;
  for (auto [id, address] : bindings.addresses) {
    const Shape &shape = plan.graph.tensors.at(id).shape;
    examples = std::max(examples, shape[Examples]);
    groups = std::gcd(groups, shape[Heads]);
  }
  Slice slice(plan, bindings, memory, groups);
  for (int64_t example = 0; example < examples; ++example)
    for (int64_t group = 0; group < groups; ++group)
      slice.run(example, group);
}

} // namespace trainc::simulator::cudnn
