// cuBLASLt's descriptors. As in the real library, they take any value of the right size, and the
// values are judged when a product is planned or run.
#pragma once

#include <cublasLt.h>

#include <bit>
#include <cstdint>
#include <map>

namespace trainc::simulator::cublas {

class Descriptor {
public:
  struct Attribute {
    size_t size = 0;
    uint64_t bits = 0;
    /// False for what the stand-in does not compute, which therefore keeps its default.
    bool simulated = true;
  };

  explicit Descriptor(std::map<int, Attribute> attributes) : attributes(std::move(attributes)) {}

  static const Descriptor &of(cublasLtMatmulDesc_t handle);
  static const Descriptor &of(cublasLtMatrixLayout_t handle);
  static const Descriptor &of(cublasLtMatmulPreference_t handle);

  /// Sign-extended.
  int64_t number(int name) const;
  void *pointer(int name) const { return std::bit_cast<void *>(attributes.at(name).bits); }

  void set(int name, const void *value, size_t size);
  cublasStatus_t get(int name, void *value, size_t size, size_t *written) const;

private:
  std::map<int, Attribute> attributes;
};

} // namespace trainc::simulator::cublas
