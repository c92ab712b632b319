include_guard()

# Debian's own Python comes first, since that is the one that has Debian's pytest.
find_program(NDCM_PYTHON python3 HINTS /usr/bin REQUIRED)

# Registers the current folder's pytest suite as one test.
function(ndcm_add_pytest name)
    cmake_parse_arguments(suite "" "" "OPTIONS;PROPERTIES" ${ARGN})
    set(stock_buffers
        LD_PRELOAD=$<TARGET_FILE:stock_buffers_preload> ASAN_OPTIONS=verify_asan_link_order=0)
    add_test(NAME ${name}
        COMMAND ${NDCM_PYTHON} -B -m pytest --verbose ${CMAKE_CURRENT_SOURCE_DIR} ${suite_OPTIONS})
    set_tests_properties(${name} PROPERTIES
        ENVIRONMENT "NDCM_TEST_BIN=$<TARGET_FILE_DIR:ndcm_cli>;${stock_buffers}"
        SKIP_RETURN_CODE 77
        TIMEOUT 1200
        ${suite_PROPERTIES})
endfunction()
