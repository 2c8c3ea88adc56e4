# Prefers the clang that matches MLIR's version, unless the user chose a compiler.
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(TRAINC_CLANG clang-22)
  find_program(TRAINC_CLANGXX clang++-22)
  if(TRAINC_CLANG AND TRAINC_CLANGXX)
    set(CMAKE_C_COMPILER ${TRAINC_CLANG})
    set(CMAKE_CXX_COMPILER ${TRAINC_CLANGXX})
  endif()
endif()
