# What `cmake --install` and CPack deliver: the programs (component "runtime"), and the libraries
# with their headers, the .proto files and a CMake package (component "dev").

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(fleetloc_core INTERFACE)
add_library(fleetloc::core ALIAS fleetloc_core)
target_link_libraries(fleetloc_core INTERFACE fleetloc::localizer fleetloc::options)

# Headers keep their paths in the tree, so they get a root of their own.
set(include_root ${CMAKE_INSTALL_INCLUDEDIR}/fleetloc)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/fleetloc)

# Exports fleetloc::NAME and each library of this project that it links.
function(fleetloc_export name)
  get_target_property(exported fleetloc_${name} EXPORT_NAME)
  if(exported)
    return()
  endif()
  set_target_properties(fleetloc_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(fleetloc_${name} INTERFACE cxx_std_23)
  install(TARGETS fleetloc_${name} EXPORT fleetloc COMPONENT dev
          INCLUDES DESTINATION ${include_root})
  get_target_property(links fleetloc_${name} INTERFACE_LINK_LIBRARIES)
  string(REGEX MATCHALL "fleetloc::[a-z_]+" links "${links}")
  list(TRANSFORM links REPLACE "fleetloc::" "")
  foreach(link IN LISTS links)
    fleetloc_export(${link})
  endforeach()
endfunction()

fleetloc_export(core)
install(DIRECTORY core ${PROJECT_BINARY_DIR}/proto/fleetloc DESTINATION ${include_root}
        COMPONENT dev FILES_MATCHING PATTERN *.h PATTERN baselines EXCLUDE PATTERN mapping EXCLUDE)
install(DIRECTORY proto/fleetloc DESTINATION ${CMAKE_INSTALL_DATADIR}/fleetloc/proto COMPONENT dev)

configure_package_config_file(cmake/fleetloc-config.cmake.in fleetloc-config.cmake
                              INSTALL_DESTINATION ${package_dir})
write_basic_package_version_file(fleetloc-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT fleetloc NAMESPACE fleetloc:: FILE fleetloc-targets.cmake DESTINATION ${package_dir}
        COMPONENT dev)
install(FILES ${PROJECT_BINARY_DIR}/fleetloc-config.cmake
              ${PROJECT_BINARY_DIR}/fleetloc-config-version.cmake
        DESTINATION ${package_dir} COMPONENT dev)

if(FLEETLOC_CORE_ONLY)
  return()
endif()

fleetloc_export(client)
install(DIRECTORY client/sdk DESTINATION ${include_root}/client COMPONENT dev
        FILES_MATCHING PATTERN *.h PATTERN call.h EXCLUDE)
file(GLOB proto_headers proto/*.h)
install(FILES ${proto_headers} DESTINATION ${include_root}/proto COMPONENT dev)
install(DIRECTORY examples TYPE DOC COMPONENT dev PATTERN __pycache__ EXCLUDE)

# The programs bring the compiler's C++ runtime, which is newer than Debian's.
set(runtime_dir lib/fleetloc)
foreach(library libstdc++.so.6 libgcc_s.so.1)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=${library}
                  OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(REAL_PATH ${path} path)
  install(FILES ${path} DESTINATION ${runtime_dir} RENAME ${library} COMPONENT runtime)
endforeach()
set_target_properties(fleetloc fleetloc-server PROPERTIES INSTALL_RPATH $ORIGIN/../${runtime_dir})
install(TARGETS fleetloc fleetloc-server COMPONENT runtime)
install(FILES README.md CHANGELOG.md TYPE DOC COMPONENT runtime OPTIONAL)
install(DIRECTORY docs deploy TYPE DOC COMPONENT runtime OPTIONAL)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "fleetloc maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Monte Carlo localization for fleets of robots")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_NAME fleetloc)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SECTION science)
set(CPACK_DEBIAN_RUNTIME_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_RUNTIME_DESCRIPTION "The server and the command line.")
set(CPACK_DEBIAN_DEV_PACKAGE_NAME libfleetloc-dev)
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEV_DESCRIPTION "The C++ SDK, the localization library and the .proto files.")
# gRPC's own CMake package fails without its plugins, and looks for RE2 with pkg-config.
string(JOIN ", " CPACK_DEBIAN_DEV_PACKAGE_DEPENDS libabsl-dev libeigen3-dev libgrpc++-dev
       libhwy-dev libprotobuf-dev libssl-dev pkg-config protobuf-compiler-grpc)
include(CPack)
