#include "runtime/files/TensorSource.h"

#include <algorithm>

namespace trainc::runtime {

ElementRange ElementRange::within(ElementRange other) const {
  int64_t first = std::max(begin, other.begin);
  return {first, std::max(first, std::min(end, other.end))};
}

int64_t SourceTensor::size() const {
  int64_t count = 0;
  for (const Piece &piece : pieces)
    count += piece.elements.size;
  return count;
}

/// Visits each piece that holds a part of `range`, with the index at which it starts and that part.
template <typename Visit>
static void forEachOverlap(const SourceTensor &tensor, ElementRange range, const Visit &visit) {
  int64_t start = 0;
  for (const SourceTensor::Piece &piece : tensor.pieces) {
    if (ElementRange part = range.within({start, start + piece.elements.size}); part.size() > 0)
      visit(piece, start, part);
    start += piece.elements.size;
  }
}

std::vector<const MappedFile *> SourceTensor::filesOf(ElementRange range) const {
  std::vector<const MappedFile *> files;
  forEachOverlap(*this, range,
                 [&](const Piece &piece, int64_t, ElementRange) { files.push_back(&*piece.file); });
  return files;
}

void SourceTensor::forEachChunk(
    ElementRange range, const std::function<void(int64_t, const StoredArray &)> &visit) const {
  constexpr int64_t chunkSize = 1 << 18;
  forEachOverlap(*this, range, [&](const Piece &piece, int64_t start, ElementRange part) {
    for (int64_t first = part.begin; first < part.end; first += chunkSize) {
      visit(first, {type(), piece.elements.data + (first - start) * byteWidth(type()),
                    std::min(chunkSize, part.end - first)});
      piece.file->releasePages();
    }
  });
}

void SourceTensor::forEachFloats(
    ElementRange range, const std::function<void(int64_t, std::span<const float>)> &visit) const {
  std::vector<float> values;
  forEachChunk(range, [&](int64_t first, const StoredArray &chunk) {
    values.resize(chunk.size);
    chunk.read(0, std::span(values));
    visit(first, values);
  });
}

TensorSource tensorsOf(const std::shared_ptr<const SafetensorsFile> &file) {
  TensorSource tensors;
  for (const std::string &name : file->names()) {
    const StoredTensor *stored = file->find(name);
    tensors[name] = {stored->shape, {{stored->elements, file}}};
  }
  return tensors;
}

} // namespace trainc::runtime
