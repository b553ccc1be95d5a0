find_package(SQLite3 REQUIRED)
fleetloc_library(bags DEPS fleetloc::ros PRIVATE_DEPS SQLite3::SQLite3)
