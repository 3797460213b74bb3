# `cmake --install` and the Debian package. Every part finds the others by relative paths, so the folders are
# fixed, and an installation can be moved.
set(YOKE_LICENCES
    libclc=/usr/share/doc/libclc-22/copyright llvm=/usr/share/doc/liblld-22-dev/copyright
    xxhash=/usr/share/doc/libxxhash-dev/copyright Apache-2.0=/usr/share/common-licenses/Apache-2.0
    CACHE STRING "NAME=FILE for the licence of each thing that is built into Yoke, jemalloc aside")

install(TARGETS yoke_cli yoke-demo DESTINATION bin)
install(TARGETS yoke DESTINATION lib)
install(TARGETS yoke-compiler module_cpu module_cuda yoke_layer DESTINATION lib/yoke)
install(DIRECTORY ${YOKE_PRIVATE_DIRECTORY}/vendors DESTINATION lib/yoke)

install(FILES api/cl_yoke.h DESTINATION include/yoke)
install(FILES devices/device.h DESTINATION include/yoke/devices)
install(FILES compiler/abi.h DESTINATION include/yoke/compiler)
foreach(header bytes clock log region settings strips thread timeline worker)
    install(FILES core/base/${header}.h DESTINATION include/yoke/core/base)
endforeach()
configure_file(cmake/yoke.pc.in yoke.pc @ONLY)
install(FILES ${CMAKE_BINARY_DIR}/yoke.pc DESTINATION share/pkgconfig)
install(FILES cmake/modulefile DESTINATION share/yoke/modulefiles/yoke RENAME ${PROJECT_VERSION})

install(FILES docs/yoke.1 DESTINATION share/man/man1)
install(FILES README.md LICENSE DESTINATION share/doc/yoke)
install(FILES LICENSE DESTINATION share/doc/yoke RENAME copyright)
install(DIRECTORY docs examples DESTINATION share/doc/yoke USE_SOURCE_PERMISSIONS PATTERN CMakeLists.txt EXCLUDE)
foreach(licence jemalloc=${CMAKE_BINARY_DIR}/jemalloc/build/COPYING ${YOKE_LICENCES})
    string(REGEX MATCH "^([^=]*)=(.*)" licence "${licence}")
    file(REAL_PATH ${CMAKE_MATCH_2} path)
    install(FILES ${path} DESTINATION share/doc/yoke/licences RENAME ${CMAKE_MATCH_1})
endforeach()

# Only a package may write outside its prefix.
install(FILES ${YOKE_PRIVATE_DIRECTORY}/vendors/yoke.icd DESTINATION /etc/OpenCL/vendors COMPONENT registration
    EXCLUDE_FROM_ALL)

set(CPACK_GENERATOR DEB)
set(CPACK_INSTALL_CMAKE_PROJECTS "${CMAKE_BINARY_DIR};Yoke;Unspecified;/;${CMAKE_BINARY_DIR};Yoke;registration;/")
set(CPACK_PACKAGE_CONTACT "The Yoke developers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "OpenCL 3.1 runtime whose one device is the whole node")
set(CPACK_PACKAGE_DESCRIPTION "Yoke places kernels, migrates buffers and splits NDRanges across the CPU and
NVIDIA GPUs. It uses a GPU if NVIDIA's driver, 525 or later, is installed.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libllvm22) # dpkg-shlibdeps misses it at times: it has several paths.
set(CPACK_DEBIAN_PACKAGE_PROVIDES opencl-icd)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libcuda1, clinfo, opencl-c-headers")
file(WRITE ${CMAKE_BINARY_DIR}/debian/conffiles "/etc/OpenCL/vendors/yoke.icd\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_BINARY_DIR}/debian/conffiles)
include(CPack)
