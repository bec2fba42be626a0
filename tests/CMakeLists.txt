pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# unit/LAYER_TOPIC.c is one cmocka program, linked with that layer.
file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
foreach(source IN LISTS unit_sources)
    cmake_path(GET source STEM name)
    string(REGEX MATCH "^[a-z]+" layer ${name})
    add_executable(unit_${name} ${source})
    target_link_libraries(unit_${name} PRIVATE plimsoll_${layer} PkgConfig::CMOCKA)
    add_test(NAME unit/${name} COMMAND unit_${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(unit/${name} PROPERTIES LABELS unit TIMEOUT 300)
endforeach()

# What test_holds.py runs, beside the program. The calls are to be made plainly, with no sanitizer.
add_executable(jostle holds/jostle.c)
target_link_libraries(jostle PRIVATE plimsoll_guard)
add_executable(calls holds/calls.c holds/calls_transfer.c holds/calls_wait.c)
target_compile_options(calls PRIVATE -fno-sanitize=all)
target_link_options(calls PRIVATE -fno-sanitize=all)
set_target_properties(jostle calls PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# system/test_TOPIC.py drives the built program.
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)
file(GLOB system_sources CONFIGURE_DEPENDS system/test_*.py)
foreach(source IN LISTS system_sources)
    cmake_path(GET source STEM name)
    string(REGEX REPLACE "^test_" "" name ${name})
    add_test(NAME system/${name} COMMAND ${PYTEST} ${source})
    set_tests_properties(system/${name} PROPERTIES
        LABELS system TIMEOUT 900 ENVIRONMENT "PLIMSOLL=$<TARGET_FILE:plimsoll>")
endforeach()

# The slowest start first.
set_tests_properties(system/packages system/holds PROPERTIES COST 300)
set_tests_properties(system/slurm system/slurm_sites system/slurm_workers system/htcondor system/workflow_managers PROPERTIES COST 100)
