include(../harness/pytest.cmake)

# A sanitizer reserves terabytes of addresses. UBSan itself needs descriptors, and without them
# calls every object invalid.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
    set(selection -k "not test_a_shortage")
endif()

ndcm_add_pytest(cli OPTIONS ${selection} PROPERTIES COST 800)
