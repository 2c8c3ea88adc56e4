#include "test/simulator/cublas/Problem.h"

#include "test/simulator/Device.h"
#include "test/simulator/cublas/Descriptors.h"

namespace trainc::simulator::cublas {
namespace {

void requireValid(bool holds, const std::string &rule) {
  if (!holds)
    throw Refusal{CUBLAS_STATUS_INVALID_VALUE, rule};
}

void requireSupported(bool holds, const std::string &rule) {
  if (!holds)
    throw Refusal{CUBLAS_STATUS_NOT_SUPPORTED, rule};
}

void requireSimulated(bool holds, const std::string &what) {
  if (!holds)
    violation("not-simulated", "the stand-in for cuBLASLt lacks " + what);
}

Format readFormat(int64_t type) {
  static const std::map<int64_t, Format> formats = {{CUDA_R_32F, Format::F32},
                                                    {CUDA_R_16BF, Format::BF16},
                                                    {CUDA_R_16F, Format::F16},
                                                    {CUDA_R_8F_E4M3, Format::E4M3},
                                                    {CUDA_R_8F_E5M2, Format::E5M2}};
  requireSimulated(formats.contains(type), "the data type " + std::to_string(type));
  return formats.at(type);
}

Matrix readMatrix(cublasLtMatrixLayout_t handle, const std::string &name) {
  const Descriptor &layout = Descriptor::of(handle);
  Matrix matrix{.format = readFormat(layout.number(CUBLASLT_MATRIX_LAYOUT_TYPE)),
                .rows = layout.number(CUBLASLT_MATRIX_LAYOUT_ROWS),
                .columns = layout.number(CUBLASLT_MATRIX_LAYOUT_COLS),
                .leading = layout.number(CUBLASLT_MATRIX_LAYOUT_LD),
                .batches = layout.number(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT),
                .batchStride = layout.number(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)};
  requireValid(matrix.rows > 0 && matrix.columns > 0 && matrix.batches > 0,
               name + " must not be empty");
  // The manual allows an ldc of 0, with which this version gives wrong results.
  requireValid(matrix.leading >= matrix.rows,
               "the leading dimension of " + name + " must be at least its number of rows");
  requireValid(matrix.batchStride >= 0, "the batch stride of " + name + " must not be negative");
  requireSupported(matrix.columns <= INT32_MAX &&
                       matrix.leading <= INT32_MAX / sizeOf(matrix.format),
                   "the columns of " + name + " must be fewer than 2^31, and under 2 GiB apart");
  return matrix;
}

Factor readFactor(cublasLtMatrixLayout_t layout, const std::string &name, int64_t transposition,
                  int64_t scaleMode) {
  requireValid(transposition >= CUBLAS_OP_N && transposition <= CUBLAS_OP_C,
               "the transposition of " + name + " must be N, T or C");
  requireValid(scaleMode >= 0 && scaleMode < CUBLASLT_MATMUL_MATRIX_SCALE_END,
               "the scale mode of " + name + " must be a listed one");
  return {readMatrix(layout, name), transposition != CUBLAS_OP_N,
          cublasLtMatmulMatrixScale_t(scaleMode)};
}

void checkShapes(const Problem &problem) {
  const Factor &a = problem.a;
  const Factor &b = problem.b;
  requireValid((a.transposed ? a.columns : a.rows) == problem.m(), "op(A) must have D's rows");
  requireValid((b.transposed ? b.rows : b.columns) == problem.n(), "op(B) must have D's columns");
  requireValid((b.transposed ? b.columns : b.rows) == problem.k(),
               "op(B) must have a row for each column of op(A)");
  requireValid(problem.c.rows == problem.m() && problem.c.columns == problem.n(),
               "C must have the shape of D");
  for (int64_t batches : {a.batches, b.batches, problem.c.batches})
    requireValid(batches == problem.d.batches, "all four matrices must have one batch count");
}

/// The only type of bias that the other types allow, which is also the default.
Format biasFormat(const Problem &problem) {
  if (isEightBit(problem.a.format) && problem.c.format == Format::F32)
    return Format::BF16;
  return problem.c.format;
}

void checkWide(const Problem &problem, const Extras &extras) {
  Format input = problem.a.format;
  Format output = problem.d.format;
  requireSupported(problem.b.format == input, "A and B must have one type, or both be FP8");
  requireSupported(problem.c.format == output && (output == input || output == Format::F32),
                   "C and D must both be f32, or both have the type of A");
  requireSupported(!extras.scaleA && !extras.scaleB && !extras.scaleC && !extras.scaleD &&
                       !extras.amaxD &&
                       problem.a.scaleMode == CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F &&
                       problem.b.scaleMode == CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F,
                   "only an FP8 matrix may have a scale");
}

void checkEightBitTypes(const Problem &problem, const Extras &extras) {
  requireSupported(architecture() >= 89, "FP8 needs sm_89");
  requireSupported(isEightBit(problem.b.format), "A and B must have one type, or both be FP8");
  bool hasE5m2 = problem.a.format == Format::E5M2 || problem.b.format == Format::E5M2;
  requireSupported(!hasE5m2 || problem.a.format != problem.b.format,
                   "A and B must not both be E5M2");
  requireSupported(!isEightBit(problem.c.format), "C must not be FP8");
  requireSupported(!extras.scaleC, "only an FP8 matrix may have a scale");
  if (isEightBit(problem.d.format)) {
    requireSupported(problem.c.format != Format::F32, "an FP8 D needs a 16-bit C");
    requireSupported(hasE5m2 || problem.d.format == Format::E4M3, "an E5M2 D needs an E5M2 input");
  } else {
    requireSupported(problem.c.format == problem.d.format, "C must have the type of D");
    requireSupported(!extras.scaleD && !extras.amaxD, "only an FP8 D may have a scale or an amax");
  }
}

void checkEightBitLayouts(const Problem &problem) {
  bool takesAnyForm = architecture() / 10 == 10 || architecture() / 10 == 11;
  requireSupported(takesAnyForm || (problem.a.transposed && !problem.b.transposed),
                   "FP8 on this device needs A transposed and B not");
  requireSupported(problem.k() % 16 == 0, "FP8 needs k to be a multiple of 16");
  for (const Matrix &matrix :
       std::initializer_list<Matrix>{problem.a, problem.b, problem.c, problem.d})
    for (int64_t elements :
         {matrix.rows, matrix.leading, matrix.batches > 1 ? matrix.batchStride : 0})
      requireSupported(elements * sizeOf(matrix.format) % 16 == 0,
                       "FP8 needs each column, leading dimension and batch stride to be a multiple "
                       "of 16 bytes");
}

void checkScaleModes(const Problem &problem, const Extras &extras) {
  auto count = [&](cublasLtMatmulMatrixScale_t mode) {
    return (problem.a.scaleMode == mode) + (problem.b.scaleMode == mode);
  };
  if (count(CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F) == 2)
    return;
  requireValid(extras.scaleA && extras.scaleB, "vector and block scales must be set");
  requireSimulated(problem.d.batches == 1, "vector and block scales in a batch");
  if (count(CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0) == 2) {
    requireSupported(architecture() >= 100, "MXFP8 needs sm_100");
    requireSimulated(!isEightBit(problem.d.format), "an MXFP8 D");
    return;
  }
  requireSupported(architecture() == 90, "f32 vector and block scales need sm_90");
  requireSupported(!isEightBit(problem.d.format), "an FP8 D needs scalar scales");
  if (count(CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F) == 2)
    return;
  int vectors = count(CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F);
  requireSupported(vectors > 0 && vectors + count(CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F) == 2,
                   "the scale modes of A and B must be a listed pair");
  requireSupported(problem.m() % 4 == 0 && problem.n() % 4 == 0,
                   "block scales need m and n to be multiples of 4");
  // Each block's sum has to be promoted before it can be scaled.
  requireSupported(!problem.fastAccumulation, "block scales rule out fast accumulation");
}

void readComputeType(const Descriptor &operation, Problem &problem) {
  int64_t type = operation.number(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE);
  problem.tf32 = type == CUBLAS_COMPUTE_32F_FAST_TF32;
  bool pedantic = type == CUBLAS_COMPUTE_32F_PEDANTIC;
  requireSimulated(problem.tf32 || pedantic || type == CUBLAS_COMPUTE_32F,
                   "the compute type " + std::to_string(type));
  requireSupported(operation.number(CUBLASLT_MATMUL_DESC_SCALE_TYPE) == CUDA_R_32F,
                   "alpha and beta must be f32");
  requireSupported(!problem.tf32 || problem.a.format == Format::F32,
                   "TF32 needs every matrix to be f32");
  requireSupported(!pedantic || !isEightBit(problem.a.format), "FP8 needs CUBLAS_COMPUTE_32F");
}

void readEpilogue(const Descriptor &operation, Problem &problem) {
  int64_t epilogue = operation.number(CUBLASLT_MATMUL_DESC_EPILOGUE);
  if (epilogue == CUBLASLT_EPILOGUE_DEFAULT)
    return;
  requireSimulated(epilogue == CUBLASLT_EPILOGUE_BIAS, "the epilogue " + std::to_string(epilogue));
  problem.bias = biasFormat(problem);
  problem.biasBatchStride = operation.number(CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE);
  requireValid(problem.biasBatchStride >= 0, "the batch stride of the bias must not be negative");
  int64_t type = operation.number(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE);
  requireSupported(type == -1 || readFormat(type) == problem.bias,
                   std::string("with these matrices the bias must be ") + nameOf(*problem.bias));
}

} // namespace

Problem readProblem(cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a,
                    cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d) {
  const Descriptor &attributes = Descriptor::of(operation);
  Problem problem;
  problem.a = readFactor(a, "A", attributes.number(CUBLASLT_MATMUL_DESC_TRANSA),
                         attributes.number(CUBLASLT_MATMUL_DESC_A_SCALE_MODE));
  problem.b = readFactor(b, "B", attributes.number(CUBLASLT_MATMUL_DESC_TRANSB),
                         attributes.number(CUBLASLT_MATMUL_DESC_B_SCALE_MODE));
  problem.c = readMatrix(c ? c : d, "C");
  problem.d = readMatrix(d, "D");
  requireSupported(attributes.number(CUBLASLT_MATMUL_DESC_TRANSC) == CUBLAS_OP_N,
                   "C must not be transposed");
  problem.fastAccumulation = attributes.number(CUBLASLT_MATMUL_DESC_FAST_ACCUM);
  int64_t pointerMode = attributes.number(CUBLASLT_MATMUL_DESC_POINTER_MODE);
  problem.deviceScalars = pointerMode == CUBLASLT_POINTER_MODE_DEVICE;
  requireSimulated(problem.deviceScalars || pointerMode == CUBLASLT_POINTER_MODE_HOST,
                   "a vector for alpha");
  checkShapes(problem);
  readComputeType(attributes, problem);

  Extras extras = readExtras(operation);
  if (isEightBit(problem.a.format)) {
    checkEightBitTypes(problem, extras);
    checkEightBitLayouts(problem);
    checkScaleModes(problem, extras);
  } else {
    checkWide(problem, extras);
  }
  readEpilogue(attributes, problem);
  return problem;
}

Extras readExtras(cublasLtMatmulDesc_t operation) {
  const Descriptor &attributes = Descriptor::of(operation);
  return {.bias = attributes.pointer(CUBLASLT_MATMUL_DESC_BIAS_POINTER),
          .scaleA = attributes.pointer(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER),
          .scaleB = attributes.pointer(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER),
          .scaleC = attributes.pointer(CUBLASLT_MATMUL_DESC_C_SCALE_POINTER),
          .scaleD = attributes.pointer(CUBLASLT_MATMUL_DESC_D_SCALE_POINTER),
          .amaxD = attributes.pointer(CUBLASLT_MATMUL_DESC_AMAX_D_POINTER)};
}

} // namespace trainc::simulator::cublas
