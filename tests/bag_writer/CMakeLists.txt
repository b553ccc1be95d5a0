find_package(BZip2 REQUIRED)
find_package(SQLite3 REQUIRED)
pkg_check_modules(BAG_COMPRESSION REQUIRED IMPORTED_TARGET liblz4 libzstd)
fleetloc_library(bag_writer PRIVATE_DEPS BZip2::BZip2 PkgConfig::BAG_COMPRESSION SQLite3::SQLite3)
