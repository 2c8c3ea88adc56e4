#include "runtime/train/WeightSource.h"

#include "runtime/checkpoint/Checkpoint.h"
#include "runtime/files/ExportArchive.h"

namespace trainc::runtime {

TensorSource openWeights(const std::string &path) {
  if (isCheckpoint(path)) {
    Checkpoint checkpoint(path);
    checkpoint.verifyModel();
    return checkpoint.model();
  }
  if (lowercase(path).ends_with(".pt2"))
    return ExportArchive(path).readWeights();
  return tensorsOf(std::make_shared<const SafetensorsFile>(path));
}

void requireWeights(const std::string &path) {
  if (!isCheckpoint(path))
    requireReadableFile(path);
}

} // namespace trainc::runtime
