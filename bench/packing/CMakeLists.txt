add_library(packing_simulator STATIC simulator.c)
target_include_directories(packing_simulator PUBLIC .)
target_link_libraries(packing_simulator PUBLIC plimsoll_place)

add_executable(simulate-packing main.c)
target_link_libraries(simulate-packing PRIVATE packing_simulator)

add_executable(time-plan speed.c)
target_link_libraries(time-plan PRIVATE plimsoll_place)
