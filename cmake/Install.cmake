# What `cmake --install` installs, but for the links and the static program. The manual pages and the
# completion are written by a program that is linked with the commands.

add_executable(make-manual packaging/manual/main.c packaging/manual/man.c
                           packaging/manual/completion.c)
target_link_libraries(make-manual PRIVATE plimsoll_cli)

set(templates ${PROJECT_SOURCE_DIR}/packaging/manual)
set(manual ${PROJECT_BINARY_DIR}/manual)
add_custom_command(
    OUTPUT ${manual}/man1/plimsoll.1 ${manual}/plimsoll ${manual}/_plimsoll
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${manual}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${manual}/man1
    COMMAND make-manual ${templates} ${manual}
    DEPENDS make-manual ${templates}/plimsoll.1 ${templates}/completion.bash
            ${templates}/completion.zsh
    COMMENT "Writing the manual pages and the completion"
    VERBATIM)
add_custom_target(manual-pages ALL DEPENDS ${manual}/man1/plimsoll.1)

install(TARGETS plimsoll)
install(DIRECTORY ${manual}/man1 TYPE MAN)
install(FILES ${manual}/plimsoll DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${manual}/_plimsoll DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES packaging/plimsoll.service DESTINATION lib/systemd/user)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
