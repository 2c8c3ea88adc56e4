; Calls of the real libdevice, which LLVM turns into PTX as it does for generated kernels.
; Thread i reads x[i], and writes one result for each function from results[8 * i] on.
target triple = "nvptx64-nvidia-cuda"

declare float @__nv_expf(float)
declare float @__nv_logf(float)
declare float @__nv_tanhf(float)
declare float @__nv_erff(float)
declare float @__nv_sinf(float)
declare float @__nv_cosf(float)
declare float @__nv_powf(float, float)
declare double @__nv_sin(double)

define ptx_kernel void @functions(ptr %xs, ptr %results) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %source = getelementptr float, ptr %xs, i32 %thread
  %x = load float, ptr %source
  %wide = fpext float %x to double
  %wideSin = call double @__nv_sin(double %wide)

  %f0 = call float @__nv_expf(float %x)
  %f1 = call float @__nv_logf(float %x)
  %f2 = call float @__nv_tanhf(float %x)
  %f3 = call float @__nv_erff(float %x)
  %f4 = call float @__nv_sinf(float %x)
  %f5 = call float @__nv_cosf(float %x)
  %f6 = call float @__nv_powf(float %x, float -1.5)
  %f7 = fptrunc double %wideSin to float

  %v0 = insertelement <8 x float> poison, float %f0, i32 0
  %v1 = insertelement <8 x float> %v0, float %f1, i32 1
  %v2 = insertelement <8 x float> %v1, float %f2, i32 2
  %v3 = insertelement <8 x float> %v2, float %f3, i32 3
  %v4 = insertelement <8 x float> %v3, float %f4, i32 4
  %v5 = insertelement <8 x float> %v4, float %f5, i32 5
  %v6 = insertelement <8 x float> %v5, float %f6, i32 6
  %v7 = insertelement <8 x float> %v6, float %f7, i32 7
  %destination = getelementptr <8 x float>, ptr %results, i32 %thread
  store <8 x float> %v7, ptr %destination
  ret void
}
