#pragma once

#include "runtime/cuda/AttentionGraph.h"
#include "runtime/cuda/Resources.h"

#include <nvrtc.h>

#include <map>

namespace trainc::runtime::cuda {

struct Cudnn final : Library {
  explicit Cudnn(const std::string &soname = "libcudnn.so.9");
  std::string describe(int status) const override;

  TRAINC_IMPORT(cudnnGetVersion);
  TRAINC_IMPORT(cudnnGetErrorString);
  TRAINC_IMPORT(cudnnCreate);
  TRAINC_IMPORT(cudnnDestroy);
  TRAINC_IMPORT(cudnnSetStream);
};

/// cuDNN compiles its attention kernels with it.
struct Nvrtc final : Library {
  Nvrtc();

  TRAINC_IMPORT(nvrtcVersion);
};

/// Runs `Attention`s through cuDNN, on one stream.
class Attentions {
public:
  Attentions(CUstream stream, int64_t arch, bool deterministic);

  /// Finds an engine for a launch, or says why there is none.
  std::optional<std::string> plan(const Attention &attention, std::span<const Argument> arguments);

  /// The most that any plan needs.
  int64_t workspaceBytes() const;

  void enqueue(const Attention &attention, std::span<std::byte *const> arguments,
               std::byte *workspace) const;

private:
  Cudnn cudnn;
  Nvrtc nvrtc;
  Owned<cudnnHandle_t> handle;
  AttentionGraph::Target target;
  std::map<const Attention *, AttentionGraph> graphs;
};

} // namespace trainc::runtime::cuda
