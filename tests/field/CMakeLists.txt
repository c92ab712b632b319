# What goes wrong in the field. tests/vm runs it again on rdmacm, without the cases tagged [roce].
ndcm_suite(field_tests
    SOURCES
        block_pool_test.cpp
        dead_peer_test.cpp
        ending_test.cpp
        faults_test.cpp
        fork_test.cpp
        heap.cpp
        raw_peer.cpp
        raw_peer_test.cpp
        scenario_test.cpp
        shortage_test.cpp
    LINKS ndi_bench ndi_modules PkgConfig::NDCM_RDMA ${CMAKE_DL_LIBS}
    PRECOMPILE ${asio_headers}
    LABELS quick
    ENVIRONMENT ${on_loopback})
target_link_options(field_tests PRIVATE LINKER:--wrap=mmap,--wrap=munmap) # See heap.cpp.

# CI also builds what is labelled `threads` under ThreadSanitizer.
ndcm_suite(threads_tests
    SOURCES threads_test.cpp workers_test.cpp
    LINKS ndcm::ndi held_registration
    LABELS quick threads
    ENVIRONMENT ${on_loopback})

# scripts/bursts runs it at full size.
add_executable(ndcm_burst burst.cpp)
target_link_libraries(ndcm_burst PRIVATE ndcm::ndi fmt::fmt stock_buffers)
ndcm_defaults(ndcm_burst)
add_test(NAME burst_from_one_process COMMAND ndcm_burst at-once 1 1000)
add_test(NAME burst_from_many_processes COMMAND ndcm_burst at-once 10 50)
add_test(NAME burst_of_cycles COMMAND ndcm_burst cycles 500)
add_test(NAME scenario_16 COMMAND sh -c "ulimit -n 1024 && NDCM_FAULTS=loss=1% exec \"$0\" at-once 1 2000"
    $<TARGET_FILE:ndcm_burst>)

add_executable(ndcm_load load.cpp)
target_link_libraries(ndcm_load PRIVATE ndcm::ndi fmt::fmt stock_buffers)
ndcm_defaults(ndcm_load)
add_test(NAME load COMMAND ndcm_load 6 6x100 1x500)

set_tests_properties(
    load burst_from_one_process burst_from_many_processes burst_of_cycles scenario_16
    PROPERTIES TIMEOUT 300 ENVIRONMENT "${on_loopback}")
