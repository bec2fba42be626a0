add_executable(fake-workers fake_workers.c)
target_link_libraries(fake-workers PRIVATE plimsoll_engine)
