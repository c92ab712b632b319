# ndi on its simulated network: no socket, thread or sleep.
ndcm_suite(simulated_tests
    SOURCES
        network_test.cpp
    LINKS ndcm::ndi_testing
    PRECOMPILE ${asio_headers}
    LABELS quick)
