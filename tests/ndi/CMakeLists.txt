# The one suite for both fabrics. tests/vm runs it again on rdmacm.
ndcm_suite(ndi_tests
    SOURCES
        address_test.cpp
        asio_test.cpp
        bench.cpp
        failure_test.cpp
        handshake_test.cpp
        listener_test.cpp
        options_test.cpp
        removal_test.cpp
        teardown_test.cpp
    LINKS ndcm::ndi)
