ndcm_suite(cep_tests
    SOURCES
        burst_test.cpp
        describe_test.cpp
        endpoint_test.cpp
        handshake_test.cpp
        listener_test.cpp
        property_test.cpp
        stranger_test.cpp
        teardown_test.cpp
        transitions_test.cpp
        wire_test.cpp
    LINKS ndcm::cep_testing rapidcheck)
