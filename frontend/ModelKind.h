#pragma once

#include <cstdint>
#include <string>

namespace trainc::frontend {

enum class ModelKind : uint8_t { Program, JsonGraph, ExportArchive, HuggingFaceConfig };

/// Goes by the file's extension, and by the keys of a JSON file.
ModelKind kindOfModel(const std::string &path);

} // namespace trainc::frontend
