// The weights in a folder that transformers or PEFT saved.
#pragma once

#include "runtime/files/TensorSource.h"
#include "runtime/program/Manifest.h"

#include <filesystem>

namespace trainc::runtime {

inline constexpr std::string_view weightsFileName = "model.safetensors";

/// Whether the folder has a model's own weights as safetensors, in one file or in shards.
bool holdsBaseWeights(const std::filesystem::path &folder);

/// Throws an `InputError` that says how to convert what the folder has instead of safetensors.
void requireFolderWeights(const std::filesystem::path &folder);

/// Those of the model and of its adapter, whichever are there.
TensorSource openFolderWeights(const std::filesystem::path &folder);

/// The tensors of all the shards that a `.safetensors.index.json` lists.
TensorSource openShards(const std::filesystem::path &index);

/// Gives tensors the names that transformers would load them under. A body that was saved without
/// its head lacks the first part of each name, and an adapter has PEFT's prefix. The tables that
/// older versions saved, and that are computed now, are dropped.
TensorSource renameFor(const Manifest &manifest, TensorSource tensors);

} // namespace trainc::runtime
