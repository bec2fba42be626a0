# plimsoll-static is the same program in one file that needs no library, for glide-ins and for nodes
# where nothing is installed. It is built wherever the static libraries are.

if(PLIMSOLL_SANITIZE)
    return()
endif()

set(static_archives)
foreach(name IN ITEMS sqlite3 jansson expat pcre2-8 m c)
    find_library(PLIMSOLL_ARCHIVE_${name} lib${name}.a)
    mark_as_advanced(PLIMSOLL_ARCHIVE_${name})
    if(NOT PLIMSOLL_ARCHIVE_${name})
        message(STATUS "plimsoll-static is not built: there is no lib${name}.a")
        return()
    endif()
    list(APPEND static_archives ${PLIMSOLL_ARCHIVE_${name}})
endforeach()

# The layers are named by file, because as targets they would bring the shared libraries along.
get_directory_property(layers BUILDSYSTEM_TARGETS)
list(FILTER layers INCLUDE REGEX "^plimsoll_")
list(TRANSFORM layers REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE layer_archives)

add_executable(plimsoll-static src/main.c src/static_libc.c)
add_dependencies(plimsoll-static plimsoll_cli)
target_link_libraries(plimsoll-static PRIVATE
    -Wl,--start-group ${layer_archives} ${static_archives} -Wl,--end-group)
target_link_options(plimsoll-static PRIVATE -static $<$<CONFIG:Release>:-s>
    LINKER:--wrap=getpwuid,--wrap=getpwnam,--wrap=getpwnam_r,--wrap=dlopen
    $<$<BOOL:${PLIMSOLL_STRICT}>:LINKER:--fatal-warnings>)
install(TARGETS plimsoll-static)
