# Enables CUDA if a working toolkit is there, and sets CUGRAY_HAS_CUDA.
set(CUGRAY_HAS_CUDA OFF)
if(CUGRAY_CUDA)
  # NVIDIA's installers leave nvcc off the PATH.
  find_program(CUGRAY_NVCC nvcc PATHS /usr/local/cuda/bin /opt/cuda/bin)
  if(CUGRAY_NVCC AND NOT DEFINED ENV{CUDACXX})
    set(ENV{CUDACXX} ${CUGRAY_NVCC})
  endif()
  include(CheckLanguage)
  check_language(CUDA)
endif()

if(NOT CUGRAY_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "cugray: building without CUDA (no working toolkit was found, or CUGRAY_CUDA is OFF); "
                 "it will run on the CPU only")
  return()
endif()

# Without machine code for a GPU, its first run takes seconds to compile some.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.23)
    set(CMAKE_CUDA_ARCHITECTURES all-major CACHE STRING "GPU architectures")
  else()
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80 CACHE STRING "GPU architectures")
  endif()
endif()
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)
set(CUGRAY_HAS_CUDA ON)

find_path(CUDA_RUNTIME_INCLUDE_DIR cuda_runtime_api.h HINTS ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES} REQUIRED)
find_library(CUDA_STATIC_RUNTIME cudart_static HINTS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} REQUIRED)
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDA_RUNTIME_INCLUDE_DIR})
string(REGEX MATCH "^[0-9]+\\.[0-9]+" CUGRAY_CUDA_VERSION ${CMAKE_CUDA_COMPILER_VERSION})
message(STATUS "cugray: building with CUDA ${CUGRAY_CUDA_VERSION} for ${CMAKE_CUDA_ARCHITECTURES}")
