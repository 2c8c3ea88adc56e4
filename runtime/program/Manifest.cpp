#include "runtime/program/Manifest.h"

#include <nlohmann/json.hpp>

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json &node, const std::optional<T> &value) {
    node = value ? json(*value) : json(nullptr);
  }
  static void from_json(const json &node, std::optional<T> &value) {
    value = node.is_null() ? std::nullopt : std::optional(node.get<T>());
  }
};

// Arguments are most of a manifest, so each is one number: a constant's offset is complemented.
template <>
struct nlohmann::adl_serializer<trainc::runtime::Argument> {
  static void to_json(json &node, const trainc::runtime::Argument &argument) {
    node = argument.constant ? ~argument.offset : argument.offset;
  }
  static void from_json(const json &node, trainc::runtime::Argument &argument) {
    auto number = node.get<int64_t>();
    argument = {.constant = number < 0, .offset = number < 0 ? ~number : number};
  }
};

namespace trainc::runtime {

NLOHMANN_JSON_SERIALIZE_ENUM(ElementType, {{ElementType::Bool, "bool"},
                                           {ElementType::I32, "i32"},
                                           {ElementType::I64, "i64"},
                                           {ElementType::F32, "f32"},
                                           {ElementType::BF16, "bf16"},
                                           {ElementType::F16, "f16"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Slot, type, shape, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameter, name, aliases, slot, trained, scaleOffset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IndexRange, limit, ignored, location)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Input, name, train, eval, ranges)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(IndexCheck, offset, range)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Kernel, name, tasks, grain)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Launch, kernel, arguments)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Manifest, modelName, buildOptions, cpuArch, precision, warnings,
                                   arenaBytes, stateBytes, scratchBytes, cutsBatch, parameters,
                                   inputs, indexChecks, controls, kernels, entries)

std::string serializeManifest(const Manifest &manifest) {
  // Locations hold file names, which need not be UTF-8.
  return nlohmann::json(manifest).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Manifest parseManifest(std::string_view json) {
  return nlohmann::json::parse(json).get<Manifest>();
}

} // namespace trainc::runtime
