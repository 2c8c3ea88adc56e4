#include "test/simulator/cudnn/RealLibrary.h"

#include "test/simulator/Device.h"
#include "test/simulator/cudnn/Graph.h"

#include <dlfcn.h>

namespace trainc::simulator::cudnn {
namespace {

/// The simulated device, in the form that cuDNN serializes device properties in.
std::string describeDevice() {
  int sharedKiB = architecture() >= 90 ? 227 : architecture() == 80 ? 163 : 99;
  return R"({"deviceName": "simulated", "cudaDeviceId": 0, "pciDeviceId": 0, "isTccDriver": 0,
      "driverVer": 13000, "supportCoopLaunch": 1, "multiProcessorCount": 132, "warpSize": 32,
      "maxCtasPerSM": 32, "maxThreadsPerSM": 2048, "maxThreadsPerBlock": 1024,
      "maxRegistersPerSM": 65536, "regsPerBlock": 65536, "maxBlockSize": [1024, 1024, 64],
      "maxGridSize": [2147483647, 65535, 65535], "totalGlobalMem": 85899345920,
      "l2CacheSize": 52428800, "smClockRateKHz": 1980000, "memClockRateKHz": 2619000,
      "maxSharedMemoryPerBlock": 49152, "reservedSharedMemoryPerBlock": 1024,
      "maxSharedMemoryPerBlockOptin": )" +
         std::to_string(sharedKiB << 10) + R"(, "deviceVer": )" +
         std::to_string(architecture() * 10) + "}";
}

/// Descriptors of the real library, which last as long as this does.
class Replica {
public:
  explicit Replica(const char *path) : library(dlopen(path, RTLD_NOW | RTLD_DEEPBIND)) {
    if (!library)
      violation("cudnn-real", dlerror());
  }
  Replica(const Replica &) = delete;
  ~Replica() {
    for (; !created.empty(); created.pop_back())
      find(cudnnBackendDestroyDescriptor, "cudnnBackendDestroyDescriptor")(created.back());
  }

  cudnnBackendDescriptor_t copy(const Descriptor &original) {
    cudnnBackendDescriptor_t replica = create(original.kind());
    for (const Descriptor::Given &given : original.listGiven()) {
      if (given.type == CUDNN_TYPE_HANDLE)
        continue;
      if (given.type != CUDNN_TYPE_BACKEND_DESCRIPTOR) {
        set(replica, given.name, given.type, given.count, given.elements);
        continue;
      }
      std::vector<cudnnBackendDescriptor_t> children;
      for (const auto &child : original.children(given.name))
        children.push_back(copy(*child));
      set(replica, given.name, given.type, given.count, static_cast<void *>(children.data()));
    }
    check(finalize(replica));
    return replica;
  }

  bool hasEngine(cudnnBackendDescriptor_t graph, cudnnBackendHeurMode_t mode) {
    std::string text = describeDevice();
    cudnnBackendDescriptor_t device = create(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR);
    set(device, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, text.size(),
        text.data());
    check(finalize(device));

    cudnnBackendDescriptor_t heuristic = create(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    setChild(heuristic, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph);
    setChild(heuristic, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, device);
    set(heuristic, CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, 1, &mode);
    check(finalize(heuristic));

    // The heuristics propose only engines that support the graph.
    cudnnBackendDescriptor_t config = create(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
    int64_t found = 0;
    check(find(cudnnBackendGetAttribute, "cudnnBackendGetAttribute")(
        heuristic, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &found,
        static_cast<void *>(&config)));
    return found > 0;
  }

  std::string lastError() {
    char message[4096] = {};
    find(cudnnGetLastErrorString, "cudnnGetLastErrorString")(message, sizeof message);
    return message;
  }

private:
  /// The real library's namesake of one of the stand-in's functions.
  template <typename Function>
  Function *find(Function &, const char *name) {
    void *symbol = dlsym(library, name);
    if (!symbol)
      violation("cudnn-real", dlerror());
    return reinterpret_cast<Function *>(symbol);
  }

  void check(cudnnStatus_t status) {
    if (status != CUDNN_STATUS_SUCCESS)
      throw NoEngine{lastError()};
  }

  cudnnBackendDescriptor_t create(cudnnBackendDescriptorType_t kind) {
    check(find(cudnnBackendCreateDescriptor,
               "cudnnBackendCreateDescriptor")(kind, &created.emplace_back()));
    return created.back();
  }

  void set(cudnnBackendDescriptor_t target, Descriptor::Name name, Descriptor::Type type,
           int64_t count, const void *elements) {
    check(find(cudnnBackendSetAttribute, "cudnnBackendSetAttribute")(target, name, type, count,
                                                                     elements));
  }

  void setChild(cudnnBackendDescriptor_t target, Descriptor::Name name,
                cudnnBackendDescriptor_t child) {
    set(target, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, static_cast<void *>(&child));
  }

  cudnnStatus_t finalize(cudnnBackendDescriptor_t descriptor) {
    return find(cudnnBackendFinalize, "cudnnBackendFinalize")(descriptor);
  }

  void *library;
  std::vector<cudnnBackendDescriptor_t> created;
};

} // namespace

std::optional<std::string> askRealLibrary(const char *path, const Descriptor &operationGraph) {
  Replica replica(path);
  try {
    cudnnBackendDescriptor_t graph = replica.copy(operationGraph);
    if (replica.hasEngine(graph, CUDNN_HEUR_MODE_A) ||
        replica.hasEngine(graph, CUDNN_HEUR_MODE_FALLBACK))
      return std::nullopt;
    return replica.lastError();
  } catch (const NoEngine &refusal) {
    return refusal.reason;
  }
}

} // namespace trainc::simulator::cudnn
