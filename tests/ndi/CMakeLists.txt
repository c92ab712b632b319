add_library(ndi_bench OBJECT bench.cpp data_bench.cpp)
target_include_directories(ndi_bench PUBLIC .)
target_link_libraries(ndi_bench PUBLIC ndcm::ndi test_support)
ndcm_defaults(ndi_bench)

# The one suite for both fabrics. tests/vm runs it again on rdmacm.
ndcm_suite(ndi_tests
    SOURCES
        address_test.cpp
        allocation_test.cpp
        asio_test.cpp
        atomic_test.cpp
        buffer_test.cpp
        cancelled_receive_test.cpp
        counters_test.cpp
        cut_short_test.cpp
        descriptor_test.cpp
        drain_test.cpp
        driver_test.cpp
        failure_test.cpp
        flush_test.cpp
        handshake_test.cpp
        inherited_test.cpp
        listener_test.cpp
        monitor_test.cpp
        native_test.cpp
        options_test.cpp
        own_qp_test.cpp
        post_list_test.cpp
        queue_test.cpp
        refusal_test.cpp
        region_test.cpp
        removal_test.cpp
        teardown_test.cpp
        transfer_test.cpp
        unregistered_test.cpp
        window_test.cpp
    LINKS ndi_bench ndi_modules counted_allocations PkgConfig::NDCM_RDMA ${CMAKE_DL_LIBS}
    PRECOMPILE ${asio_headers}
    LABELS quick)
