#include "test/simulator/cublas/Descriptors.h"

#include "test/simulator/Device.h"

#include <cstring>
#include <mutex>

using namespace trainc::simulator;
using cublas::Descriptor;

namespace {

template <typename Type>
Descriptor::Attribute attribute(Type initial = {}) {
  Descriptor::Attribute result{.size = sizeof initial};
  std::memcpy(&result.bits, &initial, sizeof initial);
  return result;
}

template <typename Type>
Descriptor::Attribute unsimulated(Type initial = {}) {
  Descriptor::Attribute result = attribute(initial);
  result.simulated = false;
  return result;
}

/// The live descriptors of one kind. A handle is a number that is never given out again.
template <typename Handle>
class Registry {
public:
  static Registry &instance() {
    static auto *registry = new Registry;
    return *registry;
  }

  cublasStatus_t create(Handle *handle, std::map<int, Descriptor::Attribute> attributes) {
    std::lock_guard lock(mutex);
    *handle = std::bit_cast<Handle>(++created * alignof(max_align_t));
    live.emplace(*handle, std::move(attributes));
    return CUBLAS_STATUS_SUCCESS;
  }

  Descriptor &find(Handle handle) {
    std::lock_guard lock(mutex);
    auto found = live.find(handle);
    if (found == live.end())
      violation("cublas-descriptor", "a descriptor is null, or has been destroyed");
    return found->second;
  }

  cublasStatus_t destroy(Handle handle) {
    if (handle)
      find(handle);
    std::lock_guard lock(mutex);
    live.erase(handle);
    return CUBLAS_STATUS_SUCCESS;
  }

private:
  std::mutex mutex;
  uintptr_t created = 0;
  std::map<Handle, Descriptor> live;
};

auto &operations() { return Registry<cublasLtMatmulDesc_t>::instance(); }
auto &layouts() { return Registry<cublasLtMatrixLayout_t>::instance(); }
auto &preferences() { return Registry<cublasLtMatmulPreference_t>::instance(); }

} // namespace

const Descriptor &Descriptor::of(cublasLtMatmulDesc_t handle) { return operations().find(handle); }

const Descriptor &Descriptor::of(cublasLtMatrixLayout_t handle) { return layouts().find(handle); }

const Descriptor &Descriptor::of(cublasLtMatmulPreference_t handle) {
  return preferences().find(handle);
}

int64_t Descriptor::number(int name) const {
  const Attribute &found = attributes.at(name);
  int unusedBits = 64 - 8 * found.size;
  return int64_t(found.bits << unusedBits) >> unusedBits;
}

void Descriptor::set(int name, const void *value, size_t size) {
  std::string label = "attribute " + std::to_string(name);
  auto found = attributes.find(name);
  if (found == attributes.end() || !value)
    violation("cublas-attribute", label + " does not exist here, or is set from a null pointer");
  Attribute &target = found->second;
  if (size != target.size)
    violation("cublas-attribute", label + " has " + std::to_string(target.size) +
                                      " bytes, but is given " + std::to_string(size));
  if (!target.simulated && std::memcmp(&target.bits, value, size) != 0)
    violation("not-simulated", "cuBLASLt's " + label + " is simulated at its default alone");
  std::memcpy(&target.bits, value, size);
}

cublasStatus_t Descriptor::get(int name, void *value, size_t size, size_t *written) const {
  auto found = attributes.find(name);
  if (found == attributes.end() || (size ? !value || size != found->second.size : !written))
    return CUBLAS_STATUS_INVALID_VALUE;
  if (size)
    std::memcpy(value, &found->second.bits, size);
  if (written)
    *written = found->second.size;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t *matmulDesc,
                                        cublasComputeType_t computeType, cudaDataType_t scaleType) {
  return operations().create(
      matmulDesc,
      {
          {CUBLASLT_MATMUL_DESC_COMPUTE_TYPE, attribute<int32_t>(computeType)},
          {CUBLASLT_MATMUL_DESC_SCALE_TYPE, attribute<int32_t>(scaleType)},
          {CUBLASLT_MATMUL_DESC_POINTER_MODE, attribute<int32_t>()},
          {CUBLASLT_MATMUL_DESC_TRANSA, attribute<int32_t>()},
          {CUBLASLT_MATMUL_DESC_TRANSB, attribute<int32_t>()},
          {CUBLASLT_MATMUL_DESC_TRANSC, attribute<int32_t>()},
          {CUBLASLT_MATMUL_DESC_FILL_MODE, unsimulated<int32_t>(CUBLAS_FILL_MODE_FULL)},
          {CUBLASLT_MATMUL_DESC_EPILOGUE, attribute<uint32_t>(CUBLASLT_EPILOGUE_DEFAULT)},
          {CUBLASLT_MATMUL_DESC_BIAS_POINTER, attribute<uintptr_t>()},
          {CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE, attribute<int64_t>()},
          {CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, attribute<int32_t>(-1)},
          {CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET, attribute<int32_t>()},
          {CUBLASLT_MATMUL_DESC_FAST_ACCUM, attribute<int8_t>()},
          {CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, attribute<uintptr_t>()},
          {CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, attribute<uintptr_t>()},
          {CUBLASLT_MATMUL_DESC_C_SCALE_POINTER, attribute<uintptr_t>()},
          {CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, attribute<uintptr_t>()},
          {CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, attribute<uintptr_t>()},
          {CUBLASLT_MATMUL_DESC_A_SCALE_MODE, attribute<int32_t>()},
          {CUBLASLT_MATMUL_DESC_B_SCALE_MODE, attribute<int32_t>()},
          {CUBLASLT_MATMUL_DESC_C_SCALE_MODE, unsimulated<int32_t>()},
          {CUBLASLT_MATMUL_DESC_D_SCALE_MODE, unsimulated<int32_t>()},
          {CUBLASLT_MATMUL_DESC_D_OUT_SCALE_POINTER, unsimulated<uintptr_t>()},
          {CUBLASLT_MATMUL_DESC_D_OUT_SCALE_MODE, unsimulated<int32_t>()},
          {CUBLASLT_MATMUL_DESC_ALPHA_VECTOR_BATCH_STRIDE, unsimulated<int64_t>()},
          {CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, unsimulated<uintptr_t>()},
          {CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, unsimulated<int64_t>()},
          {CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_BATCH_STRIDE, unsimulated<int64_t>()},
          {CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_DATA_TYPE, unsimulated<int32_t>(-1)},
          {CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_POINTER, unsimulated<uintptr_t>()},
          {CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_AMAX_POINTER, unsimulated<uintptr_t>()},
          {CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_SCALE_MODE, unsimulated<int32_t>()},
          {CUBLASLT_MATMUL_DESC_EMULATION_DESCRIPTOR, unsimulated<uintptr_t>()},
      });
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t *matLayout, cudaDataType type,
                                          uint64_t rows, uint64_t cols, int64_t ld) {
  return layouts().create(matLayout,
                          {
                              {CUBLASLT_MATRIX_LAYOUT_TYPE, attribute<uint32_t>(type)},
                              {CUBLASLT_MATRIX_LAYOUT_ORDER, unsimulated<int32_t>()},
                              {CUBLASLT_MATRIX_LAYOUT_ROWS, attribute(rows)},
                              {CUBLASLT_MATRIX_LAYOUT_COLS, attribute(cols)},
                              {CUBLASLT_MATRIX_LAYOUT_LD, attribute(ld)},
                              {CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, attribute<int32_t>(1)},
                              {CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, attribute<int64_t>()},
                              {CUBLASLT_MATRIX_LAYOUT_PLANE_OFFSET, unsimulated<int64_t>()},
                              {CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, unsimulated<uint32_t>()},
                          });
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t *pref) {
  return preferences().create(
      pref, {
                {CUBLASLT_MATMUL_PREF_SEARCH_MODE, unsimulated<uint32_t>()},
                {CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, attribute<uint64_t>()},
                {CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                 attribute<uint32_t>(CUBLASLT_REDUCTION_SCHEME_MASK)},
                {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, attribute<uint32_t>(256)},
                {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, attribute<uint32_t>(256)},
                {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, attribute<uint32_t>(256)},
                {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, attribute<uint32_t>(256)},
                {CUBLASLT_MATMUL_PREF_MAX_WAVES_COUNT, unsimulated<float>()},
                {CUBLASLT_MATMUL_PREF_IMPL_MASK, unsimulated<uint64_t>(UINT64_MAX)},
            });
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t matmulDesc) {
  return operations().destroy(matmulDesc);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t matLayout) {
  return layouts().destroy(matLayout);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t pref) {
  return preferences().destroy(pref);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void *buf,
                                              size_t sizeInBytes) {
  operations().find(matmulDesc).set(attr, buf, sizeInBytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t matLayout,
                                                cublasLtMatrixLayoutAttribute_t attr,
                                                const void *buf, size_t sizeInBytes) {
  layouts().find(matLayout).set(attr, buf, sizeInBytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes) {
  preferences().find(pref).set(attr, buf, sizeInBytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescGetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, void *buf,
                                              size_t sizeInBytes, size_t *sizeWritten) {
  return Descriptor::of(matmulDesc).get(attr, buf, sizeInBytes, sizeWritten);
}

cublasStatus_t cublasLtMatrixLayoutGetAttribute(cublasLtMatrixLayout_t matLayout,
                                                cublasLtMatrixLayoutAttribute_t attr, void *buf,
                                                size_t sizeInBytes, size_t *sizeWritten) {
  return Descriptor::of(matLayout).get(attr, buf, sizeInBytes, sizeWritten);
}

cublasStatus_t cublasLtMatmulPreferenceGetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    void *buf, size_t sizeInBytes,
                                                    size_t *sizeWritten) {
  return Descriptor::of(pref).get(attr, buf, sizeInBytes, sizeWritten);
}
