#include "runtime/cuda/AttentionGraph.h"

#include "runtime/support/Error.h"

#define NV_CUDNN_FRONTEND_USE_DYNAMIC_LOADING
#define CUDNN_FRONTEND_SKIP_JSON_LIB
#include <cudnn_frontend.h>

void *cudnn_frontend::cudnn_dlhandle = nullptr;

namespace fe = cudnn_frontend;

namespace trainc::runtime::cuda {

/// Declares the tensors in the order of a launch's arguments. The first has the id 1.
class AttentionGraph::Builder {
public:
  Builder(const Attention &attention, const Target &target) : attention(attention) {
    bool isBf16 = attention.type == ElementType::BF16;
    graph.set_io_data_type(isBf16 ? fe::DataType_t::BFLOAT16 : fe::DataType_t::HALF)
        .set_intermediate_data_type(fe::DataType_t::FLOAT)
        .set_compute_data_type(fe::DataType_t::FLOAT)
        .set_sm_version(static_cast<int32_t>(target.arch));

    Tensor query = input("query", queryShape);
    Tensor key = input("key", keyShape);
    Tensor value = input("value", valueShape);
    if (attention.backward)
      buildBackward(query, key, value, target.deterministic);
    else
      buildForward(query, key, value);
  }

  fe::graph::Graph graph;

private:
  using Attributes = fe::graph::Tensor_attributes;
  using Tensor = std::shared_ptr<Attributes>;
  /// cuDNN lists the axes as examples, heads, positions, width, however they are stored.
  using Shape = std::vector<int64_t>;

  void buildForward(const Tensor &query, const Tensor &key, const Tensor &value) {
    auto options = sharedOptions<fe::graph::SDPA_attributes>().set_generate_stats(true);
    auto [result, statistics] = graph.sdpa(query, key, value, options);
    layOut(*result, resultShape).set_output(true);
    layOutStatistics(*statistics).set_output(true);
  }

  void buildBackward(const Tensor &query, const Tensor &key, const Tensor &value,
                     bool deterministic) {
    Tensor result = input("result", resultShape);
    Tensor resultGrad = input("result_grad", resultShape);
    Tensor statistics = graph.tensor(layOutStatistics(Attributes().set_name("statistics")));
    auto options = sharedOptions<fe::graph::SDPA_backward_attributes>();
    auto [queryGrad, keyGrad, valueGrad] =
        graph.sdpa_backward(query, key, value, result, resultGrad, statistics,
                            options.set_deterministic_algorithm(deterministic));
    layOut(*queryGrad, queryShape).set_output(true);
    layOut(*keyGrad, keyShape).set_output(true);
    layOut(*valueGrad, valueShape).set_output(true);
  }

  template <typename Options>
  Options sharedOptions() const {
    Options options;
    options.set_name("attention").set_attn_scale(static_cast<float>(attention.scale));
    if (attention.causal)
      options.set_diagonal_alignment(fe::DiagonalAlignment_t::TOP_LEFT)
          .set_diagonal_band_right_bound(0);
    // The left bound counts the query's own position too.
    if (attention.before && *attention.before + 1 < attention.queries)
      options.set_diagonal_band_left_bound(static_cast<int>(*attention.before + 1));
    return options;
  }

  Tensor input(const std::string &name, const Shape &shape) {
    return graph.tensor(layOut(Attributes().set_name(name), shape));
  }

  Attributes &layOut(Attributes &tensor, const Shape &shape) {
    const HeadStrides &given = attention.strides.at(stridesUsed++);
    Shape strides = {given.example, given.head, given.position, 1};
    // An axis of length 1 may come with any stride, but the engines want 16 bytes to divide that
    // too.
    int64_t extent = shape.back();
    for (size_t axis = 0; axis < 3; ++axis)
      if (shape[axis] > 1)
        extent = std::max(extent, shape[axis] * strides[axis]);
    for (size_t axis = 0; axis < 3; ++axis)
      if (shape[axis] == 1 && (strides[axis] <= 0 || strides[axis] % 8 != 0))
        strides[axis] = extent;
    return tensor.set_uid(++lastId).set_dim(shape).set_stride(strides);
  }

  Attributes &layOutStatistics(Attributes &tensor) {
    return tensor.set_uid(++lastId)
        .set_data_type(fe::DataType_t::FLOAT)
        .set_dim({attention.examples, attention.heads, attention.queries, 1})
        .set_stride({attention.heads * attention.queries, attention.queries, 1, 1});
  }

  const Attention &attention;
  Shape queryShape = {attention.examples, attention.heads, attention.queries, attention.width};
  Shape keyShape = {attention.examples, attention.keyHeads, attention.keys, attention.width};
  Shape valueShape = {attention.examples, attention.keyHeads, attention.keys, attention.valueWidth};
  Shape resultShape = {attention.examples, attention.heads, attention.queries,
                       attention.valueWidth};
  size_t stridesUsed = 0;
  int64_t lastId = 0;
};

void AttentionGraph::useLibrary(void *handle) { fe::cudnn_dlhandle = handle; }

static void require(fe::error_t status) {
  if (status.is_bad())
    throw AttentionGraph::NoEngine(status.get_message());
}

AttentionGraph::AttentionGraph(const Attention &attention, const Target &target)
    : handle(target.handle), builder(std::make_shared<Builder>(attention, target)) {
  fe::graph::Graph &graph = builder->graph;
  try {
    if (!target.properties.empty()) {
      auto properties = std::make_shared<fe::DeviceProperties>();
      require(properties->deserialize({target.properties.begin(), target.properties.end()}));
      graph.set_device_properties(properties);
    }
    require(graph.validate());
    require(graph.build_operation_graph(handle));
    require(graph.create_execution_plans({fe::HeurMode_t::A, fe::HeurMode_t::FALLBACK}));
    if (target.deterministic)
      graph.deselect_numeric_notes({fe::NumericalNote_t::NONDETERMINISTIC});
    require(graph.check_support());
  } catch (const fe::cudnnException &error) {
    throw NoEngine(error.what());
  }
}

void AttentionGraph::compile() {
  try {
    require(builder->graph.build_plans(fe::BuildPlanPolicy_t::HEURISTICS_CHOICE));
    require(builder->graph.get_workspace_size(workspaceSize));
  } catch (const fe::cudnnException &error) {
    throw NoEngine(error.what());
  }
}

void AttentionGraph::enqueue(std::span<std::byte *const> arguments, std::byte *workspace) const {
  std::unordered_map<int64_t, void *> addresses;
  int64_t id = 0;
  for (std::byte *address : arguments)
    addresses[++id] = address;
  if (fe::error_t status = builder->graph.execute(handle, addresses, workspace); status.is_bad())
    throw RunError("cuDNN failed to run attention: ", status.get_message());
}

} // namespace trainc::runtime::cuda
