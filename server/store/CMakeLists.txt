find_package(SQLite3 REQUIRED)
pkg_check_modules(hiredis REQUIRED IMPORTED_TARGET hiredis)
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)
fleetloc_library(server_store DEPS fleetloc::server_base
                              PRIVATE_DEPS SQLite3::SQLite3 PkgConfig::hiredis PkgConfig::libzstd)
