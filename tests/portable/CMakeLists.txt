# The core and its tests for another system. scripts/portable builds it, with a toolchain from here.
cmake_minimum_required(VERSION 3.25)
project(ndcm_portable LANGUAGES CXX)

set(CMAKE_UNITY_BUILD ON)
find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
set(NDCM_CEP_ONLY ON)
set(NDCM_WERROR ON)
add_subdirectory(../.. ndcm)
target_compile_options(ndcm_cep PRIVATE -O2 -fno-exceptions -fno-rtti)

# Catch2 2 is one header, so this machine's will do. Its neighbours must stay out of sight.
find_file(catch_header catch2/catch.hpp PATHS /usr/include REQUIRED)
configure_file(${catch_header} catch/catch2/catch.hpp COPYONLY)
add_library(Catch2::Catch2 INTERFACE IMPORTED)
target_include_directories(Catch2::Catch2 INTERFACE ${PROJECT_BINARY_DIR}/catch)

enable_testing()
add_subdirectory(../support support)
add_subdirectory(../cep cep)
