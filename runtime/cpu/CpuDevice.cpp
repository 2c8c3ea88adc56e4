#include "runtime/cpu/CpuDevice.h"

#include "runtime/cpu/Processor.h"
#include "runtime/cpu/Resources.h"
#include "runtime/cpu/ThreadPool.h"
#include "runtime/options/Option.h"
#include "runtime/support/Error.h"

#include <algorithm>

namespace trainc::runtime {
namespace {

bool asksForPoison() {
  const char *value = std::getenv("TRAINC_POISON_ARENA");
  if (!value || !*value)
    return false;
  if (std::optional<bool> flag = parseBool(value))
    return *flag;
  throw InputError("TRAINC_POISON_ARENA takes 1 or 0, not '", value, "'");
}

class CpuDevice final : public Device {
public:
  CpuDevice(const Manifest &manifest, CpuCode code, int threads)
      : manifest(manifest), arena(manifest.arenaBytes, "the program"),
        pool(threads, manifest.scratchBytes) {
    for (const auto &[name, launches] : manifest.entries)
      resolve(launches, code, entries[name]);
  }

  std::string describe() const override {
    return concat("cpu (", manifest.cpuArch, ", ", countOf(pool.threads(), "thread"),
                  poisons ? ", poisoned arena)" : ")");
  }

  void run(std::string_view entry) override {
    if (poisons) {
      constexpr std::byte notANumberInAnyFormat{0xff};
      std::fill(arena.data() + manifest.stateBytes, arena.data() + manifest.arenaBytes,
                notANumberInAnyFormat);
      pool.fillScratch(notANumberInAnyFormat);
    }
    pool.run(entries.at(entry).calls);
  }

  void write(Argument place, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, arena.data() + place.offset);
  }

  std::span<const std::byte> read(Argument place, int64_t size) override {
    return {arena.data() + place.offset, static_cast<size_t>(size)};
  }

private:
  struct Entry {
    /// The arguments of all the calls, in order.
    std::vector<void *> pointers;
    std::vector<KernelCall> calls;
  };

  void resolve(std::span<const Launch> launches, CpuCode code, Entry &entry) const {
    // Kernels take every argument as a plain pointer, and only read the constants.
    auto *constants = reinterpret_cast<std::byte *>(const_cast<unsigned char *>(code.constants));
    for (const Launch &launch : launches)
      for (const Argument &argument : launch.arguments)
        entry.pointers.push_back((argument.space == Space::Constants ? constants : arena.data()) +
                                 argument.offset);

    void *const *arguments = entry.pointers.data();
    for (const Launch &launch : launches) {
      const Kernel &kernel = manifest.kernels[launch.kernel];
      entry.calls.push_back({code.kernels[launch.kernel], arguments, kernel.tasks, kernel.grain});
      arguments += launch.arguments.size();
    }
  }

  const Manifest &manifest;
  bool poisons = asksForPoison();
  Pages arena;
  ThreadPool pool;
  /// The keys are the manifest's.
  std::map<std::string_view, Entry> entries;
};

} // namespace

std::unique_ptr<Device> createCpuDevice(const Manifest &manifest, CpuCode code, int threads,
                                        World &world) {
  requireCpuArch(manifest.cpuArch);
  if (threads == 0)
    threads = std::max(1, usableCpus() / static_cast<int>(world.localSize()));
  requireMemory(manifest.arenaBytes + threads * manifest.scratchBytes, manifest.stateBytes);
  return std::make_unique<CpuDevice>(manifest, code, threads);
}

} // namespace trainc::runtime
