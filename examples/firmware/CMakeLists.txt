# Part of a project that has ndcm::cep. With cortex-m4.cmake it makes an image.
add_library(firmware STATIC arp.c firmware.c)
target_link_libraries(firmware PUBLIC ndcm::cep)

if(CMAKE_SYSTEM_NAME STREQUAL Generic)
    enable_language(ASM)
    add_executable(example_firmware two_boards.c cortex_m.S)
    target_link_options(example_firmware PRIVATE
        -nostartfiles -T${CMAKE_CURRENT_SOURCE_DIR}/cortex_m.ld LINKER:--gc-sections)
else()
    add_executable(example_firmware linux_board.c)
endif()
target_link_libraries(example_firmware PRIVATE firmware)
set_target_properties(firmware example_firmware PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
