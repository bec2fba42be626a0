# A link named for each HTCondor program that a command stands in for. They are kept in a folder of
# their own, off the PATH, so that they never shadow a real HTCondor.

file(GLOB command_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/cli/cmd/*.c)
set(condor_names)
foreach(command_file IN LISTS command_files)
    file(STRINGS ${command_file} entry REGEX "\\.condor_name = \"")
    if(entry MATCHES "\"([a-z_]+)\"")
        list(APPEND condor_names ${CMAKE_MATCH_1})
    endif()
endforeach()

function(make_links folder target)
    file(MAKE_DIRECTORY ${folder})
    foreach(name IN LISTS condor_names)
        file(CREATE_LINK ${target} ${folder}/${name} SYMBOLIC)
    endforeach()
endfunction()

# For use in the build folder.
make_links(${PROJECT_BINARY_DIR}/condor ../plimsoll)

# Installed links are relative, so that the tree can be moved.
set(links_folder ${CMAKE_INSTALL_LIBEXECDIR}/plimsoll/condor)
file(RELATIVE_PATH installed_program ${CMAKE_INSTALL_FULL_LIBEXECDIR}/plimsoll/condor
     ${CMAKE_INSTALL_FULL_BINDIR}/plimsoll)
make_links(${PROJECT_BINARY_DIR}/generated/links ${installed_program})
install(DIRECTORY ${PROJECT_BINARY_DIR}/generated/links/ DESTINATION ${links_folder})
