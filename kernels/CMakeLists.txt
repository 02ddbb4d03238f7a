file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cu)
add_library(cugray_kernels STATIC ${sources})
# Without these two flags the launch stubs need libstdc++, and loading it slows every start.
target_compile_options(cugray_kernels PRIVATE -Xcompiler=-fno-exceptions,-fno-threadsafe-statics
  --threads=0 # the architectures side by side
  -Wno-deprecated-gpu-targets
  -Xfatbin=-compress-all # machine code too, not only PTX
  $<$<BOOL:${CUGRAY_LINEINFO}>:-lineinfo> # before CUDA 12.1, ptxas crashes on this for sm_90
  $<$<BOOL:${CUGRAY_WERROR}>:--Werror=all-warnings>)
# The static runtime lets the program start where there is no driver.
target_link_libraries(cugray_kernels PRIVATE cugray_settings PUBLIC cuda_headers ${CUDA_STATIC_RUNTIME} rt)
