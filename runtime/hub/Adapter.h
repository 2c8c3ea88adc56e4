// LoRA adapters as PEFT saves them.
#pragma once

#include "runtime/options/Options.h"
#include "runtime/program/Manifest.h"

#include <filesystem>

namespace trainc::runtime {

inline constexpr std::string_view adapterConfigFileName = "adapter_config.json";
inline constexpr std::string_view adapterWeightsFileName = "adapter_model.safetensors";
/// What PEFT puts before the name of each tensor.
inline constexpr std::string_view adapterKeyPrefix = "base_model.model.";

/// The path of the layer that a parameter adapts; nothing for a parameter of the base model.
std::optional<std::string> adaptedLayer(std::string_view parameterName);

bool holdsAdapter(const std::filesystem::path &folder);

/// Adds the LoRA options of the adapter in `folder` to `options`, and gives its base model's name.
/// Throws an `InputError` if they contradict it, or if it uses what is not supported.
std::string adoptAdapter(const std::filesystem::path &folder, Options &options);

/// The text of adapter_config.json.
std::string describeAdapter(const Manifest &manifest, const Options &options,
                            const std::string &baseName);

} // namespace trainc::runtime
