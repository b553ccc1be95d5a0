cmake_minimum_required(VERSION 4.4)
project(fleetloc_examples LANGUAGES C CXX)

find_package(fleetloc 0.1 REQUIRED)

add_executable(robot robot.cc)
target_link_libraries(robot PRIVATE fleetloc::client)

add_executable(no_server no_server.cc)
target_link_libraries(no_server PRIVATE fleetloc::core)
