# Builds text files into the program. src/LAYER/NAME becomes NAME.inc, a list of its bytes, which
# that layer includes as the initialiser of an array.

function(embed layer)
    set(folder ${PROJECT_BINARY_DIR}/generated/${layer})
    foreach(name IN LISTS ARGN)
        set(source ${PROJECT_SOURCE_DIR}/src/${layer}/${name})
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
        file(READ ${source} bytes HEX)
        string(REGEX REPLACE "(..)" "0x\\1,\n" bytes "${bytes}")
        file(CONFIGURE OUTPUT ${folder}/${name}.inc CONTENT "${bytes}")
    endforeach()
    target_include_directories(plimsoll_${layer} PRIVATE ${folder})
endfunction()

embed(report page.css page.js)
