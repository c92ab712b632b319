include(../harness/pytest.cmake)

# A sanitizer reserves terabytes of addresses. UBSan itself needs descriptors, and without them
# calls every object invalid.
set(selection "not test_threads")
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
    string(APPEND selection " and not test_a_shortage")
endif()

ndcm_add_pytest(cli OPTIONS -k ${selection} PROPERTIES COST 800)
ndcm_add_pytest(kv_threads OPTIONS -k test_threads PROPERTIES LABELS threads)
