// cuDNN's handles, and its back end's calls for the attention that the front end builds.
//
// A graph that the real library has no engine for gets none here, and the reason is the last error.
// Every other mistake is a violation.

#include "test/simulator/cudnn/Evaluate.h"

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <utility>

using namespace trainc::simulator;
using namespace trainc::simulator::cudnn;

// NOLINTNEXTLINE(readability-identifier-naming): cudnn.h names it.
struct cudnnContext {
  int device = 0;
  cudaStream_t stream = nullptr;
};

namespace {

/// The front end picks an engine by its number for some graphs. Here all of them are the same.
constexpr int64_t engineCount = 20;

thread_local std::string lastError;

struct Handles {
  std::mutex mutex;
  std::map<cudnnHandle_t, std::unique_ptr<cudnnContext>> live;
};

Handles &handles() {
  static auto *instance = new Handles;
  return *instance;
}

cudnnContext &checkHandle(cudnnHandle_t handle) {
  std::lock_guard lock(handles().mutex);
  if (!handles().live.contains(handle))
    violation("cudnn-handle", "the handle is null, or has been destroyed");
  if (handle->device != currentDevice())
    violation("cudnn-handle", "the context of the handle's device is not current on this thread");
  return *handle;
}

Plan planFor(const Descriptor &config) {
  config.requireFinalized(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
  const Descriptor &engine = config.child(CUDNN_ATTR_ENGINECFG_ENGINE);
  return planAttention(readGraph(engine.child(CUDNN_ATTR_ENGINE_OPERATION_GRAPH)));
}

void finalize(Descriptor &descriptor);

void completeGraph(Descriptor &graph) {
  checkHandle(graph.value<cudnnHandle_t>(CUDNN_ATTR_OPERATIONGRAPH_HANDLE));
  graph.provide(CUDNN_ATTR_OPERATIONGRAPH_ENGINE_GLOBAL_COUNT, CUDNN_TYPE_INT64,
                std::vector{engineCount});
}

void completeEngine(Descriptor &engine) {
  Plan plan = planAttention(readGraph(engine.child(CUDNN_ATTR_ENGINE_OPERATION_GRAPH)));
  std::vector notes = {CUDNN_NUMERICAL_NOTE_TENSOR_CORE};
  if (!plan.deterministic)
    notes.push_back(CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC);
  engine.provide(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, notes);
  engine.provide(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE,
                 std::vector{CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION});
  engine.provideChildren(CUDNN_ATTR_ENGINE_KNOB_INFO, {});
}

void completeConfig(Descriptor &config) {
  config.provide(CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                 std::vector{planFor(config).workspaceBytes});
  config.provide(CUDNN_ATTR_ENGINECFG_SHARED_MEMORY_USED, CUDNN_TYPE_INT32,
                 std::vector<int32_t>{48 << 10});
  if (!config.has(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES))
    config.provideChildren(CUDNN_ATTR_ENGINECFG_KNOB_CHOICES, {});
}

void completeHeuristic(Descriptor &heuristic) {
  std::vector<Descriptor> results;
  try {
    Descriptor engine(CUDNN_BACKEND_ENGINE_DESCRIPTOR);
    engine.provideChildren(CUDNN_ATTR_ENGINE_OPERATION_GRAPH,
                           {heuristic.child(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)});
    engine.provide(CUDNN_ATTR_ENGINE_GLOBAL_INDEX, CUDNN_TYPE_INT64, std::vector<int64_t>{0});
    finalize(engine);
    Descriptor config(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    config.provideChildren(CUDNN_ATTR_ENGINECFG_ENGINE, {engine});
    finalize(config);
    results.push_back(config);
  } catch (const NoEngine &refusal) {
    lastError = refusal.reason;
  }
  heuristic.provideChildren(CUDNN_ATTR_ENGINEHEUR_RESULTS, results);
}

void completePlan(Descriptor &descriptor) {
  forbidDuringCapture("finalizing a cuDNN plan");
  descriptor.plan =
      std::make_shared<Plan>(planFor(descriptor.child(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)));
  descriptor.provide(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64,
                     std::vector{descriptor.plan->workspaceBytes});
}

void finalize(Descriptor &descriptor) {
  descriptor.finalize();
  switch (descriptor.kind()) {
  case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
    return completeGraph(descriptor);
  case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
    return completeHeuristic(descriptor);
  case CUDNN_BACKEND_ENGINE_DESCRIPTOR:
    return completeEngine(descriptor);
  case CUDNN_BACKEND_ENGINECFG_DESCRIPTOR:
    return completeConfig(descriptor);
  case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
    return completePlan(descriptor);
  default:
    return;
  }
}

float readValue(const Tensor &tensor, const void *address) {
  if (!address || isDeviceMemory(address, 4))
    violation("cudnn-operand", "a tensor that is passed by value is not in the host's memory");
  if (tensor.type == CUDNN_DATA_INT32)
    return *static_cast<const int32_t *>(address);
  return *static_cast<const float *>(address);
}

Bindings bind(const Plan &plan, const Descriptor &pack, void *workspace) {
  auto ids = pack.list<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  auto pointers = pack.list<void *>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
  if (ids.size() != pointers.size())
    violation("cudnn-operand", "the variant pack has not one pointer for each id");

  Bindings bindings;
  std::vector<numerics::Region> regions = {
      {"the workspace", workspace, plan.workspaceBytes, {}, 4, true}};
  for (const auto &[id, tensor] : plan.graph.tensors) {
    if (tensor.isVirtual)
      continue;
    size_t index = std::ranges::find(ids, id) - ids.begin();
    if (index == ids.size())
      violation("cudnn-operand", "the variant pack lacks tensor " + std::to_string(id));
    if (tensor.byValue) {
      bindings.values[id] = readValue(tensor, pointers[index]);
    } else {
      bindings.addresses[id] = pointers[index];
      regions.push_back(regionOf(plan.graph, id, pointers[index]));
    }
  }
  checkRegions("cudnn-operand", regions);
  return bindings;
}

} // namespace

size_t cudnnGetVersion() { return CUDNN_VERSION; }

size_t cudnnGetCudartVersion() { return CUDA_VERSION; }

const char *cudnnGetErrorString(cudnnStatus_t status) {
  if (status == CUDNN_STATUS_SUCCESS)
    return "CUDNN_STATUS_SUCCESS";
  return status == CUDNN_STATUS_NOT_SUPPORTED ? "CUDNN_STATUS_NOT_SUPPORTED"
                                              : "CUDNN_UNKNOWN_STATUS";
}

void cudnnGetLastErrorString(char *message, size_t capacity) {
  std::snprintf(message, capacity, "%s", std::exchange(lastError, "").c_str());
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
  // The real one would take the first device, whichever the caller meant.
  if (currentDevice() < 0)
    violation("cudnn-handle", "cudnnCreate is called on a thread without a context");
  forbidDuringCapture("cudnnCreate");
  std::lock_guard lock(handles().mutex);
  auto context = std::make_unique<cudnnContext>(currentDevice());
  *handle = context.get();
  handles().live.emplace(*handle, std::move(context));
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  forbidDuringCapture("cudnnDestroy");
  checkHandle(handle);
  std::lock_guard lock(handles().mutex);
  handles().live.erase(handle);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
  checkHandle(handle).stream = streamId;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnGetStream(cudnnHandle_t handle, cudaStream_t *streamId) {
  *streamId = checkHandle(handle).stream;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t descriptorType,
                                           cudnnBackendDescriptor_t *descriptor) {
  *descriptor = Descriptor::create(descriptorType);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t descriptor) {
  Descriptor::destroy(descriptor);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t elementCount, const void *arrayOfElements) {
  Descriptor::of(descriptor).set(attributeName, attributeType, elementCount, arrayOfElements);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(cudnnBackendDescriptor_t descriptor,
                                       cudnnBackendAttributeName_t attributeName,
                                       cudnnBackendAttributeType_t attributeType,
                                       int64_t requestedElementCount, int64_t *elementCount,
                                       void *arrayOfElements) {
  Descriptor::of(descriptor)
      .get(attributeName, attributeType, requestedElementCount, elementCount, arrayOfElements);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t descriptor) {
  try {
    finalize(Descriptor::of(descriptor));
  } catch (const NoEngine &refusal) {
    lastError = refusal.reason;
    return CUDNN_STATUS_NOT_SUPPORTED;
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t executionPlan,
                                  cudnnBackendDescriptor_t variantPack) {
  const Descriptor &pack = Descriptor::of(variantPack);
  pack.requireFinalized(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  std::shared_ptr<Plan> plan = Descriptor::of(executionPlan).plan;
  if (!plan)
    violation("cudnn-descriptor", "cudnnBackendExecute is given no finalized plan");
  if (!std::exchange(plan->hasRun, true))
    forbidDuringCapture("the first run of a cuDNN plan");

  void *workspace = pack.value<void *>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
  Bindings bindings = bind(*plan, pack, workspace);
  // A plan owns the kernels that were compiled for it.
  std::weak_ptr<const Plan> kernels = plan;
  enqueue(checkHandle(handle).stream, "cudnnBackendExecute", [=](Memory &memory) {
    std::shared_ptr<const Plan> running = kernels.lock();
    if (!running)
      violation("cudnn-descriptor", "a plan has been destroyed before its work ran");
    numerics::scribble(memory, workspace, running->workspaceBytes);
    evaluate(*running, bindings, memory);
    count(running->backward ? "cudnn.backward" : "cudnn.forward");
    if (!running->deterministic)
      count("cudnn.nondeterministic");
  });
  return CUDNN_STATUS_SUCCESS;
}
