// Modules, their functions, and launches.
#include "test/simulator/driver/Allocations.h"
#include "test/simulator/driver/Image.h"
#include "test/simulator/driver/Settings.h"
#include "test/simulator/driver/Streams.h"
#include "test/simulator/ptx/Executor.h"

#include <algorithm>
#include <atomic>
#include <cstring>

using namespace trainc::simulator;

namespace {

constexpr uint64_t sharedBytesWithoutOptIn = 48 << 10;
constexpr uint64_t maxParameterBytes = 32764;
/// Without a bound in the PTX a thread may get 255 registers, of the 65536 that a block has.
constexpr int threadsThatAlwaysFit = 256;
constexpr uint64_t launchesSearchedForRaces = 2;

struct Module {
  const Context *context = nullptr;
  std::string source;
  ptx::Module syntax;
  ptx::Symbols symbols;
  std::map<std::string_view, CUfunction> functions;
  std::atomic<bool> isLoaded = true;
};

struct Function {
  std::shared_ptr<const Module> module;
  const ptx::Function *syntax = nullptr;
  ptx::Kernel kernel;
  uint64_t maxDynamicSharedBytes = 0;
  uint64_t launches = 0;

  int maxThreads() const { return syntax->maxThreads.value_or(threadsThatAlwaysFit); }
};

using Modules = Handles<CUmodule, Module>;
using Functions = Handles<CUfunction, Function>;

class KernelMemory final : public ptx::GlobalMemory {
public:
  explicit KernelMemory(const Task &task) : task(task) {}

  std::optional<Allocation> find(uint64_t address) override {
    auto lock = lockDriver();
    const auto *found = findOnDevice(*task.context, address, 1);
    return found ? std::optional(Allocation{found->begin, found->end, found->host}) : std::nullopt;
  }

  void touched(uint64_t begin, uint64_t end, bool written) override {
    auto lock = lockDriver();
    the<Scheduler>().noteAccess(task, begin, end, written, "an argument");
  }

private:
  const Task &task;
};

CUresult checkTarget(const ptx::Module &syntax, bool hasCubin) {
  // A target such as sm_90a is for that architecture alone.
  std::string target(syntax.target.substr(std::strlen("sm_")));
  int wanted = std::stoi(target);
  if (wanted > architecture() || (target.ends_with('a') && wanted != architecture()))
    return CUDA_ERROR_NO_BINARY_FOR_GPU;
  // Each release from CUDA 12.0 on has added one to the version of PTX, which was 8.0 then.
  int version = settings().driverVersion;
  int newestPtx = (version / 1000 - 4) * 10 + version % 1000 / 10;
  return !hasCubin && syntax.version > newestPtx ? CUDA_ERROR_UNSUPPORTED_PTX_VERSION
                                                 : CUDA_SUCCESS;
}

CUresult placeVariables(Module &module, Context &context) {
  for (const ptx::Variable &variable : module.syntax.variables) {
    if (variable.space == "shared")
      continue;
    const Allocation *allocation = allocateOnDevice(context, std::max<size_t>(variable.bytes, 1));
    if (!allocation)
      return CUDA_ERROR_OUT_OF_MEMORY;
    std::memset(allocation->host, 0, variable.bytes);
    std::ranges::copy(variable.initializer, allocation->host);
    module.symbols[variable.name] = allocation->begin;
  }
  return CUDA_SUCCESS;
}

uint64_t parameterBytes(const ptx::Kernel &kernel) {
  return kernel.parameters.empty()
             ? 0
             : kernel.parameters.back().offset + kernel.parameters.back().bytes;
}

std::shared_ptr<Function> decode(const Call &call, std::shared_ptr<const Module> module,
                                 const ptx::Function &syntax) {
  auto function = std::make_shared<Function>();
  try {
    function->kernel = ptx::decodeKernel(module->syntax, syntax, module->symbols);
  } catch (const ptx::Unsupported &error) {
    violation("not-simulated", text("kernel ", syntax.name, ": ", error.what()));
  }
  uint64_t sharedBytes = function->kernel.staticSharedBytes();
  if (sharedBytes > sharedBytesWithoutOptIn)
    call.refuse("launch-limit", "finds that ", syntax.name, " declares ", sharedBytes,
                " bytes of shared memory; the limit is ", sharedBytesWithoutOptIn);
  if (parameterBytes(function->kernel) > maxParameterBytes)
    call.refuse("launch-limit", "finds that ", syntax.name, " takes ",
                parameterBytes(function->kernel), " bytes of parameters; the limit is ",
                maxParameterBytes);
  function->module = std::move(module);
  function->syntax = &syntax;
  function->maxDynamicSharedBytes = sharedBytesWithoutOptIn - sharedBytes;
  return function;
}

void checkLimits(const Call &call, const Function &function, const ptx::Launch &launch) {
  auto refuse = [&](const auto &...pieces) {
    call.refuse("launch-limit", "gives ", function.kernel.name, " ", pieces...);
  };
  constexpr ptx::Dimensions largestGrid = {INT32_MAX, 65535, 65535};
  constexpr ptx::Dimensions largestBlock = {1024, 1024, 64};
  for (size_t axis = 0; axis < 3; ++axis) {
    if (launch.grid[axis] < 1 || launch.grid[axis] > largestGrid[axis])
      refuse(launch.grid[axis], " blocks along ", "xyz"[axis], ", not 1 to ", largestGrid[axis]);
    if (launch.block[axis] < 1 || launch.block[axis] > largestBlock[axis])
      refuse(launch.block[axis], " threads along ", "xyz"[axis], ", not 1 to ", largestBlock[axis]);
  }
  int threads = int(launch.block[0] * launch.block[1] * launch.block[2]);
  if (threads > std::min(function.maxThreads(), 1024))
    refuse(threads, " threads a block, but it is sure to run only with up to ",
           std::min(function.maxThreads(), 1024));
  if (threads != function.syntax->requiredThreads.value_or(threads))
    refuse(threads, " threads a block, but it requires ", *function.syntax->requiredThreads);
  if (launch.dynamicSharedBytes > function.maxDynamicSharedBytes)
    refuse(launch.dynamicSharedBytes, " bytes of dynamic shared memory, but it has opted in to ",
           function.maxDynamicSharedBytes);
}

/// The driver is not told how many values there are. One too few shows as a wild address.
std::vector<std::byte> packParameters(const Call &call, const ptx::Kernel &kernel, void **values) {
  std::vector<std::byte> packed(parameterBytes(kernel));
  for (size_t index = 0; index < kernel.parameters.size(); ++index) {
    if (!values || !values[index])
      call.refuse("parameters", "gives ", kernel.name, " no value for parameter ", index, " of ",
                  kernel.parameters.size());
    if (isDeviceAddress(reinterpret_cast<uint64_t>(values[index])))
      call.refuse("parameters", "gives ", kernel.name, " a device address for parameter ", index,
                  ", where the host address of that value belongs");
    const ptx::Extent &extent = kernel.parameters[index];
    std::memcpy(&packed[extent.offset], values[index], extent.bytes);
  }
  return packed;
}

void runKernel(Function &function, const ptx::Launch &launch, const Task &task) {
  if (!function.module->isLoaded)
    violation("invalid-handle", text(task.operation->name, " runs after its module was unloaded"));
  uint64_t earlier = function.launches++;
  RaceSearch races = settings().races;
  bool looksForRaces = races == RaceSearch::AllLaunches ||
                       (races == RaceSearch::FirstLaunches && earlier < launchesSearchedForRaces);
  KernelMemory memory(task);
  count("kernels.warp_instructions",
        ptx::execute(function.kernel, launch, memory, (settings().seed << 32) + earlier,
                     looksForRaces));
  count("kernels.run");
}

} // namespace

CUresult cuModuleLoadData(CUmodule *handle, const void *bytes) {
  Call call(__func__);
  Context &context = call.context();
  forbidDuringCapture(call);
  Image image = readImage(bytes);
  if (image.status != CUDA_SUCCESS)
    return image.status;
  auto module = std::make_shared<Module>();
  module->context = &context;
  module->source = image.ptx;
  try {
    module->syntax = ptx::parseModule(module->source);
  } catch (const ptx::Unsupported &error) {
    call.refuse("not-simulated", "cannot read the PTX: ", error.what());
  }
  if (CUresult status = checkTarget(module->syntax, image.hasCubinForDevice))
    return status;
  if (CUresult status = placeVariables(*module, context))
    return status;
  count(image.hasCubinForDevice ? "modules.from_cubin" : "modules.from_ptx");
  *handle = the<Modules>().add(std::move(module));
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule handle) {
  Call call(__func__);
  std::shared_ptr<Module> module = the<Modules>().find(call, handle);
  synchronize(call, *module->context);
  module->isLoaded = false;
  for (const auto &[name, function] : module->functions)
    the<Functions>().remove(call, function);
  for (const auto &[name, address] : module->symbols)
    freeAllocation(address);
  the<Modules>().remove(call, handle);
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule handle, const char *name) {
  Call call(__func__);
  const std::shared_ptr<Module> &module = the<Modules>().find(call, handle);
  call.requireOwn(module->context, "a module");
  auto found = module->syntax.functions.find(name);
  if (found == module->syntax.functions.end() || !found->second.isKernel)
    return CUDA_ERROR_NOT_FOUND;
  CUfunction &known = module->functions[found->first];
  if (!known)
    known = the<Functions>().add(decode(call, module, found->second));
  *function = known;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction handle) {
  Call call(__func__);
  const Function &function = *the<Functions>().find(call, handle);
  if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
    *value = function.maxThreads();
  else if (attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
    *value = int(function.kernel.staticSharedBytes());
  else if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
    *value = int(function.maxDynamicSharedBytes);
  else
    call.refuse("not-simulated", "is asked for attribute ", attribute);
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction handle, CUfunction_attribute attribute, int value) {
  Call call(__func__);
  Function &function = *the<Functions>().find(call, handle);
  if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
    call.refuse("not-simulated", "is given attribute ", attribute);
  int room = (settings().model.sharedKiB << 10) - int(function.kernel.staticSharedBytes());
  if (value < 0 || value > room)
    return CUDA_ERROR_INVALID_VALUE;
  function.maxDynamicSharedBytes = value;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction handle, unsigned gridX, unsigned gridY, unsigned gridZ,
                        unsigned blockX, unsigned blockY, unsigned blockZ, unsigned sharedBytes,
                        CUstream stream, void **parameters, void **extra) {
  Call call(__func__);
  std::shared_ptr<Function> function = the<Functions>().find(call, handle);
  call.requireOwn(function->module->context, "a function");
  if (extra)
    call.refuse("not-simulated", "is given its parameters in a buffer");
  ptx::Launch launch{{gridX, gridY, gridZ},
                     {blockX, blockY, blockZ},
                     sharedBytes,
                     packParameters(call, function->kernel, parameters)};
  checkLimits(call, *function, launch);
  auto work = [function, launch = std::move(launch)](TaskMemory &memory) {
    runKernel(*function, launch, memory.task);
  };
  submit(call, useStream(call, stream),
         {"kernel " + std::string(function->kernel.name), std::move(work)});
  return CUDA_SUCCESS;
}
