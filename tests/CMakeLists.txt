find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(test_support OBJECT support/capture.cpp support/main.cpp)
target_include_directories(test_support PUBLIC support)
target_compile_definitions(test_support PRIVATE CAPTURES="${CMAKE_CURRENT_SOURCE_DIR}/captures")
target_link_libraries(test_support PUBLIC Catch2::Catch2 ndcm::cep)
ndcm_warnings(test_support)

# Adds a Catch2 program, and a test of the same name that runs it.
function(ndcm_suite name)
    cmake_parse_arguments(suite "" "" "SOURCES;LINKS" ${ARGN})
    add_executable(${name} ${suite_SOURCES})
    target_link_libraries(${name} PRIVATE test_support ${suite_LINKS})
    ndcm_warnings(${name})
    add_test(NAME ${name} COMMAND ${name} --warn NoAssertions)
    set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

add_subdirectory(cep)
add_subdirectory(ndi)
add_subdirectory(roce)
add_subdirectory(cli)
add_subdirectory(vm)
