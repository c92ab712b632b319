add_library(nd_bench OBJECT side.cpp)
target_compile_features(nd_bench PUBLIC cxx_std_20)
target_compile_definitions(nd_bench PUBLIC NDCM_NO_OLD_SAL)
target_link_libraries(nd_bench PUBLIC ndcm::compat)
ndcm_defaults(nd_bench)

add_library(nd_in_c OBJECT in_c.c)
set_target_properties(nd_in_c PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)
target_link_libraries(nd_in_c PRIVATE ndcm::compat)
ndcm_defaults(nd_in_c)

# tests/vm runs it again on rdmacm.
ndcm_suite(nd_tests
    SOURCES
        c_test.cpp
        catalog_test.cpp
        connect_test.cpp
        data_test.cpp
        disconnect_test.cpp
        overlapped_test.cpp
        provider_test.cpp
        v1_test.cpp
    LINKS nd_bench nd_in_c held_registration
    LABELS quick threads)

add_executable(nd_peer peer.cpp)
target_link_libraries(nd_peer PRIVATE nd_bench)
ndcm_defaults(nd_peer)

# Apart, for the reasons that ioctl_fork_tests is.
ndcm_suite(nd_fork_tests SOURCES fork_test.cpp LINKS nd_bench
    ENVIRONMENT ${on_loopback} ASAN_OPTIONS=detect_leaks=0)
