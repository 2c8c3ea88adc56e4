// The `main` of every training binary.
#include "runtime/cpu/CpuDevice.h"
#include "runtime/cuda/CudaDevice.h"
#include "runtime/options/BuildOptions.h"
#include "runtime/options/CommandLine.h"
#include "runtime/options/Help.h"
#include "runtime/options/OptionChecks.h"
#include "runtime/options/Target.h"
#include "runtime/support/Console.h"
#include "runtime/support/Error.h"
#include "runtime/train/Trainer.h"

using namespace trainc::runtime;

// The serialized origin, which tools/driver/Linker.cpp adds.
extern const char originBegin[] asm("_binary_trainc_origin_start");
extern const char originEnd[] asm("_binary_trainc_origin_end");

static std::unique_ptr<Device> createDevice(const Manifest &manifest, const Options &options,
                                            World &world) {
  if (manifest.cudaArch != 0)
    return createCudaDevice(manifest, {trainc_cuda_image, trainc_constants},
                            {gpuIdsOf(options), options.flag("full_determinism")}, world);
  return createCpuDevice(manifest, {trainc_kernels, trainc_constants},
                         static_cast<int>(options.integer("threads")), world);
}

/// What each rank does.
static int runRank(const Manifest &manifest, const Options &options, World &world) {
  std::unique_ptr<Device> device = createDevice(manifest, options, world);
  printMessage("target " + device->describe());
  for (const TextList &lines : {manifest.notes, device->notes()})
    for (const std::string &line : lines)
      note(line);
  reportIdleOptions(options);
  return train(manifest, *device, world, options);
}

static int runBinary(std::string_view binaryName, const TextList &words) {
  Manifest manifest = parseManifest(trainc_manifest);
  manifest.origin = parseOrigin({originBegin, originEnd});
  Options built = deserializeOptions(manifest.buildOptions);
  if (asksForHelp(words)) {
    printResult(concat("Usage: ", binaryName, " [options]\n\nTrains ", manifest.modelName, ".\n\n",
                       describeOptions(built)));
    return 0;
  }

  Options options = applyToBuild(built, parseCommandLine(words).options);
  refuseUnusableOptions(options);
  checkTrainingOptions(options);
  return runRank(manifest, options, singleProcess());
}

int main(int argc, char **argv) {
  return runCommand([&] { return runBinary(argv[0], {argv + 1, argv + argc}); });
}
