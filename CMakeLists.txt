cmake_minimum_required(VERSION 3.20)
project(plimsoll VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "Runs HTCondor jobs under a millisecond memory guard")

option(PLIMSOLL_TESTS "Build the tests" OFF)
option(PLIMSOLL_STRICT "Treat warnings as errors" OFF)
option(PLIMSOLL_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Libraries.cmake)
include(cmake/Fuzz.cmake)
include(cmake/Layers.cmake)
include(cmake/Embed.cmake)

add_executable(plimsoll src/main.c)
target_link_libraries(plimsoll PRIVATE plimsoll_cli)

include(cmake/Static.cmake)
include(cmake/Install.cmake)
include(cmake/Links.cmake)
include(cmake/Python.cmake)

if(PLIMSOLL_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
