ndcm_suite(cep_tests
    SOURCES
        burst_test.cpp
        containers_test.cpp
        describe_test.cpp
        endpoint_test.cpp
        handshake_test.cpp
        listener_test.cpp
        memory_test.cpp
        property_test.cpp
        stranger_test.cpp
        teardown_test.cpp
        transitions_test.cpp
        wire_test.cpp
    LINKS ndcm::cep_testing rapidcheck)

add_executable(cep_measure measure.cpp)
target_link_libraries(cep_measure PRIVATE ndcm::cep)
ndcm_warnings(cep_measure)

add_subdirectory(check)
