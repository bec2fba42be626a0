set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELEASE "-O2")
set(CMAKE_C_FLAGS_SANITIZE "-O1 -g1")

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 PLIMSOLL_VERSION="${PROJECT_VERSION}")
# With -I, our sys/ would hide the system's.
add_compile_options(-iquote${PROJECT_SOURCE_DIR}/src)
add_compile_options(
    -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wvla -Wundef -Wcast-qual
    -Wstrict-prototypes -Wmissing-prototypes -Wno-missing-field-initializers
    $<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>
    -fstack-protector-strong)

if(PLIMSOLL_STRICT)
    add_compile_options(-Werror)
endif()

if(PLIMSOLL_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()
