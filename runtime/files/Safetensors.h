#pragma once

#include "runtime/files/MappedFile.h"
#include "runtime/files/StoredArray.h"

#include <functional>
#include <map>
#include <vector>

namespace trainc::runtime {

struct StoredTensor {
  std::vector<int64_t> shape;
  StoredArray elements;
};

/// A mapped safetensors file, each of whose tensors is known to lie inside it.
class SafetensorsFile : public MappedFile {
public:
  explicit SafetensorsFile(std::string path);

  /// Null where there is no such tensor.
  const StoredTensor *find(const std::string &name) const;
  std::vector<std::string> names() const;

private:
  std::map<std::string, StoredTensor> tensors;
};

struct TensorToWrite {
  std::string name;
  StoredType type = StoredType::F32;
  std::vector<int64_t> shape;
  /// Called once, when the tensor's turn comes, so that only one need be in reach at a time.
  std::function<std::span<const std::byte>()> contents;
};

/// What goes ahead of the tensors' contents, which it does not ask for.
std::string safetensorsHeader(std::span<const TensorToWrite> tensors);

/// Replaces `path` whole, or leaves it as it was.
void writeSafetensors(const std::string &path, std::span<const TensorToWrite> tensors);

} // namespace trainc::runtime
