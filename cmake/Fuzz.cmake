# Each tests/fuzz/targets/NAME.c becomes the program fuzz_NAME. With PLIMSOLL_FUZZ that is a
# libFuzzer fuzzer (see tests/fuzz/run); in other builds it replays tests/fuzz/cases/NAME as a test.
# This must come before the layers, which the option instruments.

option(PLIMSOLL_FUZZ "Build the libFuzzer targets; needs clang" OFF)
if(NOT PLIMSOLL_FUZZ AND NOT PLIMSOLL_TESTS)
    return()
endif()

if(PLIMSOLL_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()
enable_testing()
add_custom_target(fuzzers)

set(fuzz ${PROJECT_SOURCE_DIR}/tests/fuzz)
file(GLOB fuzz_sources CONFIGURE_DEPENDS ${fuzz}/targets/*.c)
add_library(fuzz_support OBJECT ${fuzz}/fuzz.c ${fuzz}/generator.c)
target_include_directories(fuzz_support PUBLIC ${fuzz})
target_link_libraries(fuzz_support PUBLIC plimsoll_cli)
target_link_options(fuzz_support PUBLIC LINKER:--wrap=file_read)
if(PLIMSOLL_FUZZ)
    target_link_options(fuzz_support PUBLIC -fsanitize=fuzzer)
else()
    target_sources(fuzz_support PRIVATE ${fuzz}/replay.c)
endif()

foreach(source IN LISTS fuzz_sources)
    cmake_path(GET source STEM name)
    add_executable(fuzz_${name} ${source})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
    add_dependencies(fuzzers fuzz_${name})
    file(GLOB cases CONFIGURE_DEPENDS ${fuzz}/cases/${name}/*)
    add_test(NAME fuzz/${name} COMMAND fuzz_${name} ${cases})
    set_tests_properties(fuzz/${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()
