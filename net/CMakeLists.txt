find_package(Boost 1.74 CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(Threads REQUIRED)
fleetloc_library(net DEPS fleetloc::base
                     PRIVATE_DEPS Boost::headers OpenSSL::SSL Threads::Threads)
# Nothing here is hot, and Beast is slow to optimize.
target_compile_options(fleetloc_net PRIVATE -O1)
# Boost 1.74's coroutine header lacks an include, and nothing here needs it.
target_compile_definitions(fleetloc_net PRIVATE BOOST_ASIO_DISABLE_CO_AWAIT)
