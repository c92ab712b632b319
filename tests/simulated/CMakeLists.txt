# ndi on its simulated network: no socket, thread or sleep.
ndcm_suite(simulated_tests
    SOURCES
        atomics_test.cpp
        dead_peer_test.cpp
        host_test.cpp
        move_test.cpp
        network_test.cpp
        timeout_test.cpp
        timer_test.cpp
        trace_test.cpp
        until_test.cpp
    LINKS ndi_bench ndcm::ndi_testing
    PRECOMPILE ${asio_headers}
    LABELS quick)

add_subdirectory(soak)
