add_executable(fuzz-seeds seeds.c)
target_link_libraries(fuzz-seeds PRIVATE test_support cugray_library)

foreach(name png jpeg exif pnm list resident)
  add_executable(fuzz-${name} ${name}.c entry.c)
  target_link_libraries(fuzz-${name} PRIVATE test_support cugray_library)
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_options(fuzz-list PRIVATE -Wl,--wrap=path_is_folder)
