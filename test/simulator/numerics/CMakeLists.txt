# What the stand-ins for cuBLASLt and cuDNN share.
add_library(trainc_simulated_numerics STATIC Formats.cpp Operands.cpp Product.cpp)
set_target_properties(trainc_simulated_numerics PROPERTIES CXX_VISIBILITY_PRESET hidden)
target_link_libraries(trainc_simulated_numerics PRIVATE trainc_cuda_headers)
