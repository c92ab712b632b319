# The core and its tests for another system. scripts/portable builds it, with a toolchain from here.
cmake_minimum_required(VERSION 3.25)
project(ndcm_portable LANGUAGES CXX)

set(CMAKE_UNITY_BUILD ON)
find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
set(NDCM_CEP_ONLY ON)
set(NDCM_WERROR ON)
add_subdirectory(../.. ndcm)
enable_testing()

# With no operating system, the firmware example is the test.
if(CMAKE_SYSTEM_NAME STREQUAL Generic)
    enable_language(C)
    add_subdirectory(../../examples/firmware firmware)
    ndcm_defaults(firmware)
    ndcm_defaults(example_firmware)
    add_test(NAME two_boards_connect COMMAND example_firmware)
    set_tests_properties(two_boards_connect PROPERTIES TIMEOUT 60)
    add_test(NAME no_heap COMMAND ${CMAKE_COMMAND} -DIMAGE=$<TARGET_FILE:example_firmware>
        -P ${PROJECT_SOURCE_DIR}/check_image.cmake)
    return()
endif()

target_compile_options(ndcm_cep PRIVATE -O2 -fno-exceptions -fno-rtti)

# Catch2 2 is one header, so this machine's will do. Its neighbours must stay out of sight.
find_file(catch_header catch2/catch.hpp PATHS /usr/include REQUIRED)
configure_file(${catch_header} catch/catch2/catch.hpp COPYONLY)
add_library(Catch2::Catch2 INTERFACE IMPORTED)
target_include_directories(Catch2::Catch2 INTERFACE ${PROJECT_BINARY_DIR}/catch)

add_subdirectory(../support support)
add_subdirectory(../cep cep)
