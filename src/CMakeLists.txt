find_package(Threads REQUIRED)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS base/*.c io/*.c pixel/*.c deflate/*.c codec/*.c convert/*.c schedule/*.c
  archive/*.c files/*.c warm/*.c gpu/codecs/*.c)
get_target_property(lacking format_libraries INTERFACE_COMPILE_DEFINITIONS)
if(lacking MATCHES TIFF)
  list(FILTER library_sources EXCLUDE REGEX "/tiff/(fax|layout|library|reader)\\.c$")
endif()
set(avx2_sources ${library_sources})
list(FILTER avx2_sources INCLUDE REGEX "_avx2\\.c$")
set(avx512_sources ${library_sources})
list(FILTER avx512_sources INCLUDE REGEX "_avx512\\.c$")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set_source_files_properties(${avx2_sources} PROPERTIES COMPILE_OPTIONS -mavx2)
  set_source_files_properties(${avx512_sources} PROPERTIES COMPILE_OPTIONS
    "-mavx512bw;-mavx512vl;-mavx512vbmi;-mavx512vbmi2;-mgfni;-mbmi;-mbmi2;-mlzcnt;-mpopcnt")
else()
  list(REMOVE_ITEM library_sources ${avx2_sources} ${avx512_sources})
endif()

if(CUGRAY_HAS_CUDA)
  file(GLOB gpu_sources CONFIGURE_DEPENDS gpu/*.c)
  list(FILTER gpu_sources EXCLUDE REGEX "/(absent|driver)\\.c$")
else()
  set(gpu_sources gpu/absent.c gpu/device_codec.c)
endif()

# All below the command line. It leaves CUDA's symbols open, so that the tests can link an emulated GPU.
add_library(cugray_core STATIC ${library_sources} ${gpu_sources})
target_link_libraries(cugray_core PUBLIC cugray_settings stb_build jpeg_turbo isa_l lib_deflate Threads::Threads)
target_link_libraries(cugray_core PUBLIC little_cms lib_archive format_libraries)

# The same with the real GPU, if this build has one.
add_library(cugray_library INTERFACE)
target_link_libraries(cugray_library INTERFACE cugray_core)
if(CUGRAY_HAS_CUDA)
  target_link_libraries(cugray_core PUBLIC cuda_headers)
  target_compile_definitions(cugray_core PRIVATE CUGRAY_HAS_CUDA CUGRAY_CUDA_VERSION="${CUGRAY_CUDA_VERSION}")
  add_library(cugray_driver STATIC gpu/driver.c)
  target_link_libraries(cugray_driver PRIVATE cugray_settings ${CMAKE_DL_LIBS})
  target_link_libraries(cugray_library INTERFACE cugray_driver cugray_kernels)
endif()

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
add_library(cugray_cli OBJECT ${cli_sources})
target_link_libraries(cugray_cli PRIVATE cugray_settings)
target_compile_definitions(cugray_cli PRIVATE CUGRAY_VERSION="${PROJECT_VERSION}")

add_executable(cugray)
target_link_libraries(cugray PRIVATE cugray_cli cugray_library)
target_link_options(cugray PRIVATE -Wl,--as-needed)
set_target_properties(cugray PROPERTIES LINKER_LANGUAGE C)
