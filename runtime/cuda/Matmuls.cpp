#include "runtime/cuda/Matmuls.h"

#include "runtime/program/Slots.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <bit>

namespace trainc::runtime::cuda {
namespace {

struct TypeName {
  cudaDataType type;
  std::string_view name;
};

TypeName lookUp(ElementType type) {
  switch (type) {
  case ElementType::F32:
    return {CUDA_R_32F, "f32"};
  case ElementType::BF16:
    return {CUDA_R_16BF, "bf16"};
  case ElementType::F16:
    return {CUDA_R_16F, "f16"};
  case ElementType::E4M3:
    return {CUDA_R_8F_E4M3, "e4m3"};
  case ElementType::E5M2:
    return {CUDA_R_8F_E5M2, "e5m2"};
  default:
    throw std::logic_error("a matrix product of integers");
  }
}

struct ScaleMode {
  cublasLtMatmulMatrixScale_t mode;
  std::string_view name;
};

ScaleMode lookUp(Scaling scaling) {
  switch (scaling) {
  case Scaling::Row:
    return {CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F, " with row scales"};
  case Scaling::Block1x128:
    return {CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F, " with 1x128 block scales"};
  case Scaling::Block128x128:
    return {CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F, " with 128x128 block scales"};
  default:
    return {CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F, ""};
  }
}

bool isEightBit(const Gemm &gemm) { return byteWidth(gemm.lhs.type) == 1; }

int64_t batchBytes(const Matrix &matrix) { return matrix.batchStride * byteWidth(matrix.type); }

std::string describe(const Matrix &matrix) {
  return concat(matrix.transposed ? "transposed " : "", lookUp(matrix.type).name,
                lookUp(matrix.scaling).name, " (stride ", matrix.rowStride, ')');
}

std::string describe(const Gemm &gemm) {
  return concat("the product with m = ", gemm.m, ", n = ", gemm.n, ", k = ", gemm.k,
                gemm.batches > 1 ? concat(" in ", gemm.batches, " batches") : "", " of ",
                describe(gemm.lhs), " and ", describe(gemm.rhs), " into ", describe(gemm.result),
                gemm.bias ? concat(", plus a ", lookUp(*gemm.bias).name, " bias") : "",
                gemm.hasAddend ? ", accumulating" : "");
}

uint32_t alignmentOf(const void *address, int64_t stepBytes = 0) {
  return 1U << std::countr_zero(asInteger(address) | stepBytes | memoryAlignment);
}

/// The library checks the size of each attribute, so the type is always spelt out.
template <typename T, typename Setter, typename Object, typename Attribute>
void set(const Setter &setter, Object object, Attribute attribute, std::type_identity_t<T> value) {
  setter(object, attribute, static_cast<const void *>(&value), sizeof value);
}

} // namespace

/// The arguments of one call, under cuBLASLt's names.
struct Matmuls::Call {
  Call(const Gemm &gemm, std::span<std::byte *const> arguments) : batches(gemm.batches) {
    if (std::ssize(arguments) != 3 + 2 * isEightBit(gemm) + gemm.bias.has_value() + gemm.hasAddend)
      throw std::logic_error(concat(arguments.size(), " arguments for ", describe(gemm)));
    auto next = arguments.begin();
    b = *next++;
    a = *next++;
    if (isEightBit(gemm)) {
      bScale = *next++;
      aScale = *next++;
    }
    if (gemm.bias)
      bias = *next++;
    c = *next;
    d = arguments.back();
  }

  /// Some of the library's kernels count batches on a grid axis, which ends at 65535.
  static std::vector<Call> allFor(const Gemm &gemm, std::span<std::byte *const> arguments) {
    constexpr int64_t mostBatches = 32768;
    std::vector<Call> calls;
    for (int64_t first = 0; first < gemm.batches; first += mostBatches) {
      Call &call = calls.emplace_back(gemm, arguments);
      call.batches = std::min(mostBatches, gemm.batches - first);
      call.a += first * batchBytes(gemm.rhs);
      call.b += first * batchBytes(gemm.lhs);
      call.c += first * batchBytes(gemm.result);
      call.d += first * batchBytes(gemm.result);
    }
    return calls;
  }

  Key key(const Gemm &gemm) const { return {&gemm, batches, alignments(gemm)}; }

  Alignments alignments(const Gemm &gemm) const {
    auto of = [&](const void *address, const Matrix &matrix) {
      return alignmentOf(address, batches > 1 ? batchBytes(matrix) : 0);
    };
    return {of(a, gemm.rhs), of(b, gemm.lhs), of(c, gemm.result), of(d, gemm.result),
            alignmentOf(bias)};
  }

  /// Some versions of the library take these mistakes, and then compute something else.
  void verify(const Gemm &gemm) const {
    for (const Matrix &matrix : {gemm.lhs, gemm.rhs, gemm.result})
      if (matrix.rowStride * byteWidth(matrix.type) > INT32_MAX)
        throw RunError("cuBLASLt cannot compute ", describe(gemm), ": a row has 2 GiB or more");
    if (isEightBit(gemm))
      for (const void *address : {a, b, c, d, aScale, bScale, bias})
        if (alignmentOf(address) < 16)
          throw std::logic_error(concat("an operand of ", describe(gemm), " is misaligned"));
  }

  int64_t batches;
  std::byte *a = nullptr;
  std::byte *b = nullptr;
  /// D itself, where there is no addend.
  std::byte *c = nullptr;
  std::byte *d = nullptr;
  std::byte *aScale = nullptr;
  std::byte *bScale = nullptr;
  std::byte *bias = nullptr;
};

CublasLt::CublasLt(const std::string &soname)
    : Library("cuBLASLt", soname,
              "install the CUDA 13 toolkit or `pip install 'nvidia-cublas==13.*'`, or add its "
              "folder to LD_LIBRARY_PATH") {}

std::string CublasLt::describe(int status) const {
  return cublasLtGetStatusName.unchecked(static_cast<cublasStatus_t>(status));
}

Matmuls::Matmuls() : handle(create(lt.cublasLtCreate, lt.cublasLtDestroy)) {}

Owned<cublasLtMatmulDesc_t> Matmuls::describeOperation(const Gemm &gemm) const {
  // With narrower operands, some versions misread them under the TF32 compute type.
  bool tf32 =
      gemm.tf32 && gemm.lhs.type == ElementType::F32 && gemm.result.type == ElementType::F32;
  Owned<cublasLtMatmulDesc_t> owned =
      create(lt.cublasLtMatmulDescCreate, lt.cublasLtMatmulDescDestroy,
             tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, CUDA_R_32F);
  cublasLtMatmulDesc_t operation = owned.get();
  const auto &setter = lt.cublasLtMatmulDescSetAttribute;

  set<int32_t>(setter, operation, CUBLASLT_MATMUL_DESC_TRANSA,
               gemm.rhs.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  set<int32_t>(setter, operation, CUBLASLT_MATMUL_DESC_TRANSB,
               gemm.lhs.transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  if (gemm.bias) {
    set<uint32_t>(setter, operation, CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    set<int32_t>(setter, operation, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, lookUp(*gemm.bias).type);
  }
  if (isEightBit(gemm)) {
    set<int32_t>(setter, operation, CUBLASLT_MATMUL_DESC_A_SCALE_MODE,
                 lookUp(gemm.rhs.scaling).mode);
    set<int32_t>(setter, operation, CUBLASLT_MATMUL_DESC_B_SCALE_MODE,
                 lookUp(gemm.lhs.scaling).mode);
    set<int8_t>(setter, operation, CUBLASLT_MATMUL_DESC_FAST_ACCUM, gemm.fastAccumulation ? 1 : 0);
  }
  return owned;
}

/// `rows` and `columns` are those of the row-major matrix, before any transposition.
Owned<cublasLtMatrixLayout_t> Matmuls::describeMatrix(const Matrix &matrix, int64_t rows,
                                                      int64_t columns, int64_t batches) const {
  int64_t lines = matrix.transposed ? columns : rows;
  int64_t length = matrix.transposed ? rows : columns;
  // A single line has no stride to speak of, but the library still wants one that clears it.
  int64_t stride = lines == 1 ? std::max(matrix.rowStride, length) : matrix.rowStride;
  Owned<cublasLtMatrixLayout_t> layout =
      create(lt.cublasLtMatrixLayoutCreate, lt.cublasLtMatrixLayoutDestroy,
             lookUp(matrix.type).type, length, lines, stride);
  if (batches > 1) {
    const auto &setter = lt.cublasLtMatrixLayoutSetAttribute;
    set<int32_t>(setter, layout.get(), CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batches);
    set<int64_t>(setter, layout.get(), CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                 matrix.batchStride);
  }
  return layout;
}

void Matmuls::setPointers(cublasLtMatmulDesc_t operation, const Call &call) const {
  for (auto [attribute, address] : {std::pair{CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, call.aScale},
                                    {CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, call.bScale},
                                    {CUBLASLT_MATMUL_DESC_BIAS_POINTER, call.bias}})
    if (address)
      set<const void *>(lt.cublasLtMatmulDescSetAttribute, operation, attribute, address);
}

cublasLtMatmulAlgo_t Matmuls::chooseAlgorithm(const Gemm &gemm, const Plan &plan,
                                              const Alignments &alignments) const {
  Owned<cublasLtMatmulPreference_t> owned =
      create(lt.cublasLtMatmulPreferenceCreate, lt.cublasLtMatmulPreferenceDestroy);
  cublasLtMatmulPreference_t preference = owned.get();
  const auto &setter = lt.cublasLtMatmulPreferenceSetAttribute;
  set<uint64_t>(setter, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspaceBytes);
  // Where k is split, the partial sums stay f32 and are added in a fixed order.
  set<uint32_t>(setter, preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
  set<uint32_t>(setter, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignments[0]);
  set<uint32_t>(setter, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignments[1]);
  set<uint32_t>(setter, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignments[2]);
  set<uint32_t>(setter, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignments[3]);

  std::array<cublasLtMatmulHeuristicResult_t, 4> results{};
  int count = 0;
  cublasStatus_t status = lt.cublasLtMatmulAlgoGetHeuristic.unchecked(
      handle.get(), plan.operation.get(), plan.a.get(), plan.b.get(), plan.d.get(), plan.d.get(),
      preference, results.size(), results.data(), &count);
  if (status == CUBLAS_STATUS_SUCCESS)
    for (const cublasLtMatmulHeuristicResult_t &result : std::span(results).first(count))
      if (result.state == CUBLAS_STATUS_SUCCESS)
        return result.algo;

  bool needsHopper = gemm.lhs.scaling != Scaling::None && gemm.lhs.scaling != Scaling::Tensor;
  throw RunError("cuBLASLt has no algorithm on this GPU for ", describe(gemm),
                 status == CUBLAS_STATUS_SUCCESS ? "" : concat(" (", lt.describe(status), ')'),
                 needsHopper ? "; only sm_90 has such scales, so try --fp8_recipe tensorwise" : "");
}

bool Matmuls::plan(const Gemm &gemm, std::span<std::byte *const> arguments) {
  size_t known = plans.size();
  for (const Call &call : Call::allFor(gemm, arguments)) {
    call.verify(gemm);
    if (plans.contains(call.key(gemm)))
      continue;
    Plan plan{describeOperation(gemm), describeMatrix(gemm.rhs, gemm.k, gemm.n, call.batches),
              describeMatrix(gemm.lhs, gemm.m, gemm.k, call.batches),
              describeMatrix(gemm.result, gemm.m, gemm.n, call.batches)};
    // The heuristic looks at these addresses.
    setPointers(plan.operation.get(), call);
    plan.algorithm = chooseAlgorithm(gemm, plan, call.alignments(gemm));
    plans.emplace(call.key(gemm), std::move(plan));
  }
  return plans.size() > known;
}

void Matmuls::enqueue(const Gemm &gemm, std::span<std::byte *const> arguments, std::byte *workspace,
                      CUstream stream) const {
  float alpha = 1;
  float beta = gemm.hasAddend ? 1 : 0;
  for (const Call &call : Call::allFor(gemm, arguments)) {
    const Plan &plan = plans.at(call.key(gemm));
    setPointers(plan.operation.get(), call);
    lt.cublasLtMatmul(handle.get(), plan.operation.get(), &alpha, call.a, plan.a.get(), call.b,
                      plan.b.get(), &beta, call.c, plan.d.get(), call.d, plan.d.get(),
                      &plan.algorithm, workspace, workspaceBytes, stream);
  }
}

} // namespace trainc::runtime::cuda
