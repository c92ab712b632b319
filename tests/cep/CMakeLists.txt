ndcm_suite(cep_tests
    SOURCES
        burst_test.cpp
        c_interface_test.cpp
        containers_test.cpp
        describe_test.cpp
        diagram_test.cpp
        endpoint_test.cpp
        foreign_packet_test.cpp
        framing_test.cpp
        handshake_test.cpp
        listener_test.cpp
        memory_test.cpp
        network_test.cpp
        side_channel_test.cpp
        teardown_test.cpp
        transitions_test.cpp
        version_test.cpp
        wire_test.cpp
    LINKS ndcm_cep_detail ndcm::cep_testing counted_allocations
    LABELS quick)
target_include_directories(cep_tests PRIVATE ../../cli/bench) # For its pair of Managers.

target_compile_definitions(cep_tests PRIVATE
    ARCHITECTURE_PAGE="${CMAKE_CURRENT_SOURCE_DIR}/../../docs/architecture.md")

# tests/portable has no build of RapidCheck for its systems.
if(TARGET rapidcheck)
    target_sources(cep_tests PRIVATE property_test.cpp)
    target_link_libraries(cep_tests PRIVATE rapidcheck)
endif()

if(NOT CMAKE_CROSSCOMPILING)
    find_package(GTest REQUIRED)
    add_executable(cep_gtest printing_gtest.cpp)
    target_link_libraries(cep_gtest PRIVATE ndcm::cep_testing GTest::gtest_main)
    ndcm_defaults(cep_gtest)
    add_test(NAME cep_gtest COMMAND cep_gtest)
endif()

add_subdirectory(check)
