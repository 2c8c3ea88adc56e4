# Without the toolkit, one file says so in place of all the others.
if(TRAINC_HAS_CUDA)
  add_library(trainc_cuda_runtime OBJECT
    AttentionGraph.cpp
    Attentions.cpp
    Collectives.cpp
    CudaDevice.cpp
    Driver.cpp
    Gpus.cpp
    Kernels.cpp
    Library.cpp
    Matmuls.cpp
    Resources.cpp
    Staging.cpp
    Streams.cpp)
  target_link_libraries(trainc_cuda_runtime PRIVATE trainc_cuda_headers)
else()
  add_library(trainc_cuda_runtime OBJECT NoCuda.cpp)
endif()
# None of this runs often, and cuDNN's front end is large and slow to compile.
target_compile_options(trainc_cuda_runtime PRIVATE -Os -march=x86-64 -ffunction-sections -fdata-sections)
