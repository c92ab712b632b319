# Builds alone, against an installed ndcm, and as a part of ndcm's own build.
cmake_minimum_required(VERSION 3.25)
if(NOT TARGET ndcm::ndi)
    project(kv LANGUAGES CXX)
    find_package(ndcm REQUIRED COMPONENTS ndi ndi_testing)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    include(CTest)
endif()

add_library(kv STATIC client.cpp load.cpp server.cpp store.cpp)
target_include_directories(kv PUBLIC .)
target_link_libraries(kv PUBLIC ndcm::ndi)

add_executable(kv_server server_main.cpp)
target_link_libraries(kv_server PRIVATE kv)
add_executable(kv_client client_main.cpp)
target_link_libraries(kv_client PRIVATE kv)

if(BUILD_TESTING AND PROJECT_NAME STREQUAL kv)
    find_package(Catch2 REQUIRED)
    add_executable(kv_tests tests/chaos_test.cpp tests/client_test.cpp tests/with_catch2.cpp)
    target_link_libraries(kv_tests PRIVATE kv ndcm::ndi_testing Catch2::Catch2WithMain)
    add_test(NAME kv_tests COMMAND kv_tests)

    find_package(GTest REQUIRED)
    add_executable(kv_gtest tests/with_gtest.cpp)
    target_link_libraries(kv_gtest PRIVATE kv ndcm::ndi_testing GTest::gtest_main)
    add_test(NAME kv_gtest COMMAND kv_gtest)
endif()
