# The overlay on HTCondor's Python bindings. It runs the links in the folder `condor` beside it.

file(GLOB_RECURSE overlay_files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
     ${PROJECT_SOURCE_DIR}/python/*.py ${PROJECT_SOURCE_DIR}/python/*.typed)
foreach(file IN LISTS overlay_files)
    configure_file(${file} ${file} COPYONLY)
    get_filename_component(folder ${file} DIRECTORY)
    install(FILES ${file} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/plimsoll/${folder})
endforeach()
