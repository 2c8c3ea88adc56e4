# Finds what the CUDA target is built from. No NVIDIA library is linked: a binary opens them itself.
#
# Sets TRAINC_HAS_CUDA and, where that is true, TRAINC_CUDA_ROOT, TRAINC_PTXAS, TRAINC_FATBINARY,
# TRAINC_LIBDEVICE and the target trainc_cuda_headers.
option(TRAINC_CUDA "Build the CUDA target, where the toolkit is installed" ON)
set(TRAINC_HAS_CUDA FALSE)

function(trainc_build_for_cpu_alone reason)
  message(NOTICE "trainc: building for the CPU alone, as ${reason}; see docs/gpu.md")
endfunction()

if(NOT TRAINC_CUDA)
  trainc_build_for_cpu_alone("TRAINC_CUDA is off")
  return()
endif()

find_program(TRAINC_PTXAS ptxas
  HINTS ${CUDAToolkit_ROOT} ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES bin)
if(NOT TRAINC_PTXAS)
  trainc_build_for_cpu_alone("no CUDA toolkit is in CUDA_HOME, /usr/local/cuda or the PATH")
  return()
endif()
file(REAL_PATH ${TRAINC_PTXAS} ptxas)
cmake_path(GET ptxas PARENT_PATH cudaTools)
cmake_path(GET cudaTools PARENT_PATH TRAINC_CUDA_ROOT)

find_program(TRAINC_FATBINARY fatbinary HINTS ${cudaTools})
find_file(TRAINC_LIBDEVICE libdevice.10.bc HINTS ${TRAINC_CUDA_ROOT}/nvvm/libdevice)
set(missing)
if(NOT TRAINC_FATBINARY)
  list(APPEND missing fatbinary)
endif()
if(NOT TRAINC_LIBDEVICE)
  list(APPEND missing libdevice.10.bc)
endif()

# tools/dev installs cuDNN's front end here, outside the tree.
file(STRINGS ${PROJECT_SOURCE_DIR}/tools/cuda-requirements.txt frontend REGEX "^nvidia-cudnn-frontend==")
string(REPLACE "==" "-" frontend ${frontend})
set(frontendFolders $ENV{XDG_CACHE_HOME}/trainc-dev/${frontend} $ENV{HOME}/.cache/trainc-dev/${frontend})

set(includeFolders)
foreach(name cuda cuda_runtime_api cublasLt cudnn nvrtc nccl cudnn_frontend)
  string(TOUPPER TRAINC_${name}_INCLUDE_DIR folder)
  find_path(${folder} ${name}.h HINTS ${TRAINC_CUDA_ROOT} ${frontendFolders} PATH_SUFFIXES include)
  if(${folder})
    list(APPEND includeFolders ${${folder}})
  else()
    list(APPEND missing ${name}.h)
  endif()
endforeach()
if(missing)
  list(JOIN missing ", " missing)
  trainc_build_for_cpu_alone("the CUDA toolkit in ${TRAINC_CUDA_ROOT} comes without ${missing}")
  return()
endif()

file(STRINGS ${TRAINC_CUDA_INCLUDE_DIR}/cuda.h cudaVersion REGEX "^#define CUDA_VERSION ")
if(NOT cudaVersion MATCHES " 13[0-9][0-9][0-9]")
  trainc_build_for_cpu_alone("the toolkit in ${TRAINC_CUDA_ROOT} is not CUDA 13")
  return()
endif()

list(REMOVE_DUPLICATES includeFolders)
add_library(trainc_cuda_headers INTERFACE)
target_include_directories(trainc_cuda_headers SYSTEM INTERFACE ${includeFolders})
set(TRAINC_HAS_CUDA TRUE)
