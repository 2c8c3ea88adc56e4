// Named tensors to be read, whichever files they lie in.
#pragma once

#include "runtime/files/Safetensors.h"

#include <memory>

namespace trainc::runtime {

/// The row-major elements [begin, end) of a tensor.
struct ElementRange {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
  ElementRange within(ElementRange other) const;
};

struct SourceTensor {
  /// A run of the elements, and the file that it is mapped from.
  struct Piece {
    StoredArray elements;
    std::shared_ptr<const MappedFile> file;
  };

  std::vector<int64_t> shape;
  /// At least one, all of one type. Each goes on where the one before ends.
  std::vector<Piece> pieces;

  StoredType type() const { return pieces.front().elements.type; }
  const std::string &path() const { return pieces.front().file->path(); }
  int64_t size() const;

  /// The files that hold a part of `range`.
  std::vector<const MappedFile *> filesOf(ElementRange range) const;

  /// Visits `range` a little at a time, so that the files do not become resident. `visit` is told
  /// the index of the chunk's first element.
  void forEachChunk(ElementRange range,
                    const std::function<void(int64_t, const StoredArray &)> &visit) const;
  /// The same, with the elements converted.
  void forEachFloats(ElementRange range,
                     const std::function<void(int64_t, std::span<const float>)> &visit) const;
};

using TensorSource = std::map<std::string, SourceTensor, std::less<>>;

/// Each tensor of the file, in one piece.
TensorSource tensorsOf(const std::shared_ptr<const SafetensorsFile> &file);

} // namespace trainc::runtime
