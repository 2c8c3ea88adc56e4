#pragma once

#include "runtime/program/Launches.h"

#include <cudnn.h>

#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>

namespace trainc::runtime::cuda {

/// One attention call as a graph of cuDNN's front end, with the plan that runs it. The front end is
/// slow to compile, so nothing else includes it.
class AttentionGraph {
public:
  /// Says why cuDNN cannot run an attention.
  struct NoEngine : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  struct Target {
    cudnnHandle_t handle = nullptr;
    int64_t arch = 0;
    /// Whether the backward pass must give the same bits on every run.
    bool deterministic = false;
    /// In place of a handle, cuDNN's JSON form of a GPU. Nothing can be compiled for it.
    std::string_view properties = {};
  };

  /// Hands over the opened libcudnn, before any graph is built.
  static void useLibrary(void *handle);

  /// Finds the engines that support it. This and `compile` throw `NoEngine`.
  AttentionGraph(const Attention &attention, const Target &target);

  /// Builds the best engine's kernels, which takes seconds.
  void compile();

  int64_t workspaceBytes() const { return workspaceSize; }

  /// On the handle's stream.
  void enqueue(std::span<std::byte *const> arguments, std::byte *workspace) const;

private:
  class Builder;

  cudnnHandle_t handle;
  std::shared_ptr<Builder> builder;
  int64_t workspaceSize = 0;
};

} // namespace trainc::runtime::cuda
