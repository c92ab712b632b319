include(../harness/pytest.cmake)

add_executable(fault_captures fault_captures.cpp)
target_link_libraries(fault_captures PRIVATE ndcm::ndi_testing)
ndcm_defaults(fault_captures)

# A sanitizer reserves terabytes of addresses. UBSan itself needs descriptors, and without them
# calls every object invalid.
set(selection "not test_threads")
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
    string(APPEND selection " and not test_a_shortage")
endif()

ndcm_add_pytest(cli OPTIONS -k ${selection} PROPERTIES COST 800)
ndcm_add_pytest(kv_threads OPTIONS -k test_threads PROPERTIES LABELS threads)
