#include "runtime/cuda/Attentions.h"

#include "runtime/support/Error.h"

#include <algorithm>

namespace trainc::runtime::cuda {

Cudnn::Cudnn(const std::string &soname)
    : Library("cuDNN", soname,
              "install cuDNN 9.15.1 or later for CUDA 13 (`pip install nvidia-cudnn-cu13`), or add "
              "its folder to LD_LIBRARY_PATH") {
  // Before this one, replaying a captured attention faults on some lengths.
  constexpr size_t leastVersion = 91501;
  if (size_t version = cudnnGetVersion.unchecked(); version < leastVersion)
    refuse(
        concat("has the version ", version / 10000, '.', version / 100 % 100, '.', version % 100));
}

std::string Cudnn::describe(int status) const {
  return cudnnGetErrorString.unchecked(static_cast<cudnnStatus_t>(status));
}

static constexpr std::string_view nvrtcRemedy =
    "install the CUDA 13 toolkit or `pip install 'nvidia-cuda-nvrtc==13.*'`, or add its folder to "
    "LD_LIBRARY_PATH";

// cuDNN and NVRTC ask for these two by name, and outside the loader's path find only what is open.
Nvrtc::Nvrtc() : Library("NVRTC", "libnvrtc.so.13", nvrtcRemedy) {
  int major = 0;
  int minor = 0;
  nvrtcVersion(&major, &minor);
  Library builtins("NVRTC's built-ins", concat("libnvrtc-builtins.so.", major, '.', minor),
                   nvrtcRemedy);
}

Attentions::Attentions(CUstream stream, int64_t arch, bool deterministic) {
  // The front end opens this itself, but knows fewer places, and would prefer CUDA 12's.
  Library cudart("the CUDA runtime", "libcudart.so.13",
                 "install the CUDA 13 toolkit or `pip install 'nvidia-cuda-runtime==13.*'`, or add "
                 "its folder to LD_LIBRARY_PATH");
  setenv("CUDNN_FRONTEND_CUDART_LIB_NAME", cudart.path().c_str(), /*replace=*/0);
  AttentionGraph::useLibrary(cudnn.handle());

  handle = create(cudnn.cudnnCreate, cudnn.cudnnDestroy);
  cudnn.cudnnSetStream(handle.get(), stream);
  target = {handle.get(), arch, deterministic};
}

static std::string describe(const Attention &attention) {
  return concat(attention.backward ? "the backward pass of " : "", "attention with ",
                countOf(attention.heads, "head"), " of width ", attention.width, " over ",
                countOf(attention.keys, "position"));
}

std::optional<std::string> Attentions::plan(const Attention &attention,
                                            std::span<const Argument> arguments) {
  // The engines assume it, and nothing in a graph would tell them otherwise.
  if (std::ranges::any_of(arguments, [](Argument argument) { return argument.offset % 16 != 0; }))
    return describe(attention) + " (an operand is not aligned to 16 bytes)";
  try {
    if (auto [entry, isNew] = graphs.try_emplace(&attention, attention, target); isNew)
      entry->second.compile();
    return std::nullopt;
  } catch (const AttentionGraph::NoEngine &error) {
    std::string_view why = trim(error.what());
    return concat(describe(attention), " (", why.substr(0, why.find('\n')), ')');
  }
}

int64_t Attentions::workspaceBytes() const {
  int64_t most = 0;
  for (const auto &[attention, graph] : graphs)
    most = std::max(most, graph.workspaceBytes());
  return most;
}

void Attentions::enqueue(const Attention &attention, std::span<std::byte *const> arguments,
                         std::byte *workspace) const {
  graphs.at(&attention).enqueue(arguments, workspace);
}

} // namespace trainc::runtime::cuda
