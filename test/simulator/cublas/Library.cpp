// cuBLASLt's handles, its heuristic and its product.
//
// Where the real library has no algorithm, the heuristic returns its status and prints the reason.
// With TRAINC_SIM_NO_ALGORITHM set it finds none for any product, yet reports success, as the real
// one may. Every other mistake is a violation.

#include "test/simulator/cublas/Compute.h"
#include "test/simulator/cublas/Descriptors.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <utility>

using namespace trainc::simulator;
using namespace trainc::simulator::cublas;
using numerics::Region;

// NOLINTNEXTLINE(readability-identifier-naming): cublasLt.h names it.
struct cublasLtContext {
  int device = 0;
  bool hasRun = false;
};

namespace {

/// It needs all that the preference promised, since a real one may.
struct Algorithm {
  Problem problem;
  /// Of A, B, C and D.
  std::array<int64_t, 4> alignments;
  int64_t biasAlignment = 0;
  size_t workspaceBytes = 0;
};

struct Library {
  std::mutex mutex;
  std::map<cublasLtHandle_t, std::unique_ptr<cublasLtContext>> handles;
  std::vector<Algorithm> algorithms;
};

Library &library() {
  static auto *instance = new Library;
  return *instance;
}

/// Marks the algorithms that the heuristic gave out. The next word is the index.
constexpr uint64_t algorithmMark = 0xA160'51D0'A160'51D0;

cublasLtContext &checkHandle(cublasLtHandle_t handle) {
  if (!library().handles.contains(handle))
    violation("cublas-handle", "the handle is null, or has been destroyed");
  if (handle->device != currentDevice())
    violation("cublas-handle", "the context of the handle's device is not current on this thread");
  return *handle;
}

Algorithm chooseAlgorithm(const Problem &problem, const Extras &extras,
                          const Descriptor &preference) {
  Algorithm algorithm{
      .problem = problem,
      .alignments = {preference.number(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES),
                     preference.number(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES),
                     preference.number(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES),
                     preference.number(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES)},
      .biasAlignment = 1 << std::countr_zero(reinterpret_cast<uintptr_t>(extras.bias) | 256),
      .workspaceBytes = size_t(preference.number(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES))};
  auto require = [](bool holds, const char *rule) {
    if (!holds)
      throw Refusal{CUBLAS_STATUS_NOT_SUPPORTED, rule};
  };

  bool eightBit = isEightBit(problem.a.format);
  std::array formats = {problem.a.format, problem.b.format, problem.c.format, problem.d.format};
  for (size_t i = 0; i < formats.size(); ++i) {
    require(std::has_single_bit(uint64_t(algorithm.alignments[i])),
            "an alignment must be a power of two");
    require(algorithm.alignments[i] >= (eightBit ? 16 : sizeOf(formats[i])),
            "a matrix must be aligned to its elements, and for FP8 to 16 bytes");
  }
  if (problem.bias)
    require(algorithm.biasAlignment >= (eightBit ? 16 : sizeOf(*problem.bias)),
            "a bias must be aligned to its elements, and for FP8 to 16 bytes");
  require(!eightBit || algorithm.workspaceBytes > 0, "FP8 needs a workspace");
  return algorithm;
}

const Algorithm &findAlgorithm(const cublasLtMatmulAlgo_t *algo, const Problem &problem) {
  const std::vector<Algorithm> &algorithms = library().algorithms;
  if (!algo || algo->data[0] != algorithmMark || algo->data[1] >= algorithms.size())
    violation("cublas-algorithm", "the algorithm is none that the heuristic returned");
  if (algorithms[algo->data[1]].problem != problem)
    violation("cublas-algorithm", "the algorithm was chosen for other descriptors");
  return algorithms[algo->data[1]];
}

Scalar readScalar(const void *address, const Problem &problem, const std::string &name) {
  if (!address || isDeviceMemory(address, sizeof(float)) != problem.deviceScalars)
    violation("cublas-operand", name + " is not where the pointer mode says");
  if (problem.deviceScalars)
    return {.deviceAddress = address};
  return {.value = *static_cast<const float *>(address)};
}

void checkOperands(const Call &call, const Algorithm &algorithm, void *workspace, size_t bytes) {
  const Problem &problem = call.problem;
  const Extras &extras = call.extras;
  std::vector<Region> regions;
  auto add = [&](Region region, int64_t alignment, bool written = false) {
    region.alignment = alignment;
    region.written = written;
    regions.push_back(std::move(region));
  };

  add(regionOf(problem.a, call.a, "A"), algorithm.alignments[0]);
  add(regionOf(problem.b, call.b, "B"), algorithm.alignments[1]);
  if (call.c == call.d) {
    if (problem.c != problem.d)
      violation("cublas-operand", "C and D are the same memory, but differ in layout");
    add(regionOf(problem.d, call.d, "D"),
        std::max(algorithm.alignments[2], algorithm.alignments[3]), true);
  } else {
    add(regionOf(problem.d, call.d, "D"), algorithm.alignments[3], true);
    if (problem.deviceScalars || call.beta.value != 0)
      add(regionOf(problem.c, call.c, "C"), algorithm.alignments[2]);
  }
  if (problem.bias)
    add(biasRegion(call), algorithm.biasAlignment);

  // In this version a scalar scale needs 16 bytes of alignment too.
  if (extras.scaleA)
    add({"the scale of A", extras.scaleA,
         scaleBytes(problem.a.scaleMode, problem.m(), problem.k())},
        16);
  if (extras.scaleB)
    add({"the scale of B", extras.scaleB,
         scaleBytes(problem.b.scaleMode, problem.n(), problem.k())},
        16);
  if (extras.scaleD)
    add({"the scale of D", extras.scaleD, sizeof(float)}, 16);
  if (extras.amaxD)
    add({"the amax of D", extras.amaxD, sizeof(float)}, sizeof(float), true);

  if (bytes < algorithm.workspaceBytes)
    violation("cublas-operand", "the workspace is smaller than the algorithm needs");
  if (bytes)
    add({"the workspace", workspace, int64_t(bytes)}, 256, true);
  checkRegions("cublas-operand", regions);
}

std::string counterOf(const Problem &problem) {
  if (!isEightBit(problem.a.format))
    return std::string("cublas.") + (problem.tf32 ? "tf32" : nameOf(problem.a.format));
  switch (problem.a.scaleMode) {
  case CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F:
    return "cublas.fp8.scalar";
  case CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F:
    return "cublas.fp8.row";
  case CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0:
    return "cublas.fp8.mx";
  default:
    return "cublas.fp8.block";
  }
}

std::pair<const char *, const char *> describe(cublasStatus_t status) {
  switch (status) {
  case CUBLAS_STATUS_SUCCESS:
    return {"CUBLAS_STATUS_SUCCESS", "no error"};
  case CUBLAS_STATUS_INVALID_VALUE:
    return {"CUBLAS_STATUS_INVALID_VALUE", "the arguments contradict each other"};
  case CUBLAS_STATUS_NOT_SUPPORTED:
    return {"CUBLAS_STATUS_NOT_SUPPORTED", "no kernel does this"};
  default:
    return {"unknown", "the stand-in never returns this status"};
  }
}

} // namespace

size_t cublasLtGetVersion() { return CUBLAS_VERSION; }

const char *cublasLtGetStatusName(cublasStatus_t status) { return describe(status).first; }

const char *cublasLtGetStatusString(cublasStatus_t status) { return describe(status).second; }

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle) {
  // The real one would take the first device, whichever the caller meant.
  if (currentDevice() < 0)
    violation("cublas-handle", "cublasLtCreate is called on a thread without a context");
  forbidDuringCapture("cublasLtCreate");
  std::lock_guard lock(library().mutex);
  auto context = std::make_unique<cublasLtContext>(currentDevice());
  *lightHandle = context.get();
  library().handles.emplace(*lightHandle, std::move(context));
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t lightHandle) {
  forbidDuringCapture("cublasLtDestroy");
  std::lock_guard lock(library().mutex);
  checkHandle(lightHandle);
  library().handles.erase(lightHandle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int requested,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int *returned) {
  forbidDuringCapture("cublasLtMatmulAlgoGetHeuristic");
  std::lock_guard lock(library().mutex);
  checkHandle(handle);
  if (requested <= 0 || !results || !returned)
    return CUBLAS_STATUS_INVALID_VALUE;
  *returned = 0;
  if (std::getenv("TRAINC_SIM_NO_ALGORITHM"))
    return CUBLAS_STATUS_SUCCESS;

  std::vector<Algorithm> &algorithms = library().algorithms;
  try {
    algorithms.push_back(chooseAlgorithm(readProblem(operation, a, b, c, d), readExtras(operation),
                                         Descriptor::of(preference)));
  } catch (const Refusal &refusal) {
    std::fprintf(stderr, "simulated GPU: cuBLASLt has no algorithm: %s\n", refusal.reason.c_str());
    return refusal.status;
  }
  results[0] = {.algo = {{algorithmMark, algorithms.size() - 1}},
                .workspaceSize = algorithms.back().workspaceBytes,
                .state = CUBLAS_STATUS_SUCCESS,
                .wavesCount = 1,
                .reserved = {}};
  *returned = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                              const void *alpha, const void *a, cublasLtMatrixLayout_t layoutA,
                              const void *b, cublasLtMatrixLayout_t layoutB, const void *beta,
                              const void *c, cublasLtMatrixLayout_t layoutC, void *d,
                              cublasLtMatrixLayout_t layoutD, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspaceBytes, cudaStream_t stream) {
  std::lock_guard lock(library().mutex);
  if (!std::exchange(checkHandle(handle).hasRun, true))
    forbidDuringCapture("the first cublasLtMatmul of a handle");

  Problem problem;
  try {
    problem = readProblem(operation, layoutA, layoutB, layoutC, layoutD);
  } catch (const Refusal &refusal) {
    violation("cublas-algorithm", refusal.reason);
  }
  Call call{problem,
            readExtras(operation),
            readScalar(alpha, problem, "alpha"),
            readScalar(beta, problem, "beta"),
            a,
            b,
            c,
            d};
  checkOperands(call, findAlgorithm(algo, problem), workspace, workspaceBytes);

  enqueue(stream, "cublasLtMatmul", [=](Memory &memory) {
    numerics::scribble(memory, workspace, workspaceBytes);
    compute(call, memory);
    count(counterOf(call.problem));
    if (call.problem.fastAccumulation)
      count("cublas.fast_accumulation");
  });
  return CUBLAS_STATUS_SUCCESS;
}
