# `cmake --install` and `cpack -G DEB`.
include(GNUInstallDirs)

install(TARGETS cugray)
install(FILES packaging/cugray.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/cugray.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME cugray)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(FILES third_party/README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME third-party.md)
# Debian's zsh looks in site-functions under /usr/local, but in vendor-completions under /usr.
install(CODE "
  set(folder site-functions)
  if(CMAKE_INSTALL_PREFIX MATCHES \"/usr/?$\" AND EXISTS /etc/debian_version)
    set(folder vendor-completions)
  endif()
  file(INSTALL \"${PROJECT_SOURCE_DIR}/packaging/_cugray\"
       DESTINATION \"\${CMAKE_INSTALL_PREFIX}/${CMAKE_INSTALL_DATADIR}/zsh/\${folder}\")")

set(CPACK_PACKAGE_CONTACT "The cugray maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION
  "cugray converts PNG, JPEG and PNM pictures to gray, one at a time or by the\ndata set. It uses an NVIDIA GPU if there is one, and needs none.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION graphics)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
