# What only the roce fabric has: its wire format, its RC transport and its sockets.
ndcm_suite(roce_tests
    SOURCES
        congestion_test.cpp
        deferred_sends_test.cpp
        page_check_test.cpp
        rc_pair.cpp
        responder_test.cpp
        socket_test.cpp
        transport_test.cpp
    LINKS ndi_bench ndi_modules ndcm::cep_testing fmt::fmt
    PRECOMPILE ${asio_headers}
    LABELS quick threads
    ENVIRONMENT ${on_loopback})
