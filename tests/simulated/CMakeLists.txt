# ndi on its simulated network: no socket, thread or sleep.
ndcm_suite(simulated_tests
    SOURCES
        move_test.cpp
        network_test.cpp
        trace_test.cpp
    LINKS ndcm::ndi_testing
    PRECOMPILE ${asio_headers}
    LABELS quick)
