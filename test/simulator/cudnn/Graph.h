// An operation graph over tensors of four axes: examples, heads, rows and columns.
#pragma once

#include "test/simulator/cudnn/Descriptor.h"
#include "test/simulator/numerics/Formats.h"

#include <array>
#include <optional>
#include <string>

namespace trainc::simulator::cudnn {

using Shape = std::array<int64_t, 4>;
enum Axis : uint8_t { Examples, Heads, Rows, Columns };

struct Tensor {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  Shape shape = {};
  Shape strides = {};
  int64_t alignment = 16;
  /// Never stored.
  bool isVirtual = true;
  /// One number, which is read from the host at the call.
  bool byValue = false;

  bool inMemory() const { return !isVirtual && !byValue; }
  /// Nothing for integers and booleans.
  std::optional<numerics::Format> format() const;
  bool operator==(const Tensor &) const = default;
};

struct Operation {
  enum class Kind : uint8_t { Pointwise, Product, Sum, Maximum, Transpose };

  Kind kind = Kind::Pointwise;
  /// Tensors go by their unique ids.
  std::vector<int64_t> inputs;
  int64_t output = 0;
  cudnnPointwiseMode_t mode = CUDNN_POINTWISE_IDENTITY;
  /// Of CUDNN_POINTWISE_GEN_INDEX.
  int64_t axis = 0;
};

struct Graph {
  std::map<int64_t, Tensor> tensors;
  /// Each comes after those whose outputs it reads.
  std::vector<Operation> operations;

  /// Null for an input of the graph.
  const Operation *producerOf(int64_t tensor) const;
};

/// Why cuDNN has no engine for a graph.
struct NoEngine {
  std::string reason;
};

/// Throws `NoEngine` unless `holds`.
void requireOfGraph(bool holds, const std::string &rule);

/// The single operation for a forward attention is spelled out in the others.
Graph readGraph(const Descriptor &operationGraph);

} // namespace trainc::simulator::cudnn
