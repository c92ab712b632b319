add_library(test_support OBJECT capture.cpp main.cpp)
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PRIVATE CAPTURES="${CMAKE_CURRENT_SOURCE_DIR}/../captures")
target_link_libraries(test_support PUBLIC Catch2::Catch2 ndcm::cep)
ndcm_defaults(test_support)

add_library(counted_allocations OBJECT allocations.cpp)
ndcm_defaults(counted_allocations)

# These replace calls of Linux's C library, which the core does not use.
if(NOT NDCM_CEP_ONLY)
    add_library(held_registration OBJECT held_registration.cpp)
    target_compile_features(held_registration PUBLIC cxx_std_20)
    ndcm_defaults(held_registration)

    add_library(stock_buffers OBJECT stock_buffers.c)
    add_library(stock_buffers_preload MODULE $<TARGET_OBJECTS:stock_buffers>)
    set_target_properties(stock_buffers PROPERTIES POSITION_INDEPENDENT_CODE ON)
    ndcm_defaults(stock_buffers)
    # It is preloaded into the system's programs too.
    target_compile_options(stock_buffers PRIVATE -fno-sanitize=all)

    add_library(sanitizer_pipe OBJECT sanitizer_pipe.cpp)
    ndcm_defaults(sanitizer_pipe)
endif()

# Adds a Catch2 program, and a test for each of its cases. A test's labels are the program's name,
# LABELS and the case's tags. A case that is tagged [slow] or [sweep] loses the label `quick`.
# The target label_LABEL builds the programs that have one of the LABELS.
function(ndcm_suite name)
    cmake_parse_arguments(suite "" "" "SOURCES;LINKS;LABELS;ENVIRONMENT;PRECOMPILE" ${ARGN})
    add_executable(${name} ${suite_SOURCES})
    target_link_libraries(${name} PRIVATE test_support ${suite_LINKS})
    if(NOT NDCM_CEP_ONLY)
        target_link_libraries(${name} PRIVATE stock_buffers sanitizer_pipe)
    endif()
    ndcm_defaults(${name})
    list(LENGTH suite_SOURCES count)
    if(count GREATER 1)
        ndcm_precompile(${name} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/catch.hpp ${suite_PRECOMPILE})
    endif()
    foreach(label IN LISTS suite_LABELS)
        if(NOT TARGET label_${label})
            add_custom_target(label_${label})
        endif()
        add_dependencies(label_${label} ${name})
    endforeach()

    if(CMAKE_CROSSCOMPILING) # One test, since an emulator is slow to start.
        add_test(NAME ${name} COMMAND ${name} --warn NoAssertions)
        set_tests_properties(${name} PROPERTIES TIMEOUT 300)
        return()
    endif()
    set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}_cases.cmake)
    list(APPEND suite_LABELS ${name})
    file(GENERATE OUTPUT ${script} CONTENT "\
include([[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/cases.cmake]])
ndcm_add_cases(${name} [[$<TARGET_FILE:${name}>]] [[${suite_LABELS}]] [[${suite_ENVIRONMENT}]])
")
    set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
endfunction()
