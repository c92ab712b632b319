add_library(ioctl_bench OBJECT client.cpp file.cpp samples.cpp spinner.cpp)
target_include_directories(ioctl_bench PUBLIC .)
target_link_libraries(ioctl_bench PUBLIC ndcm::ioctl)
target_compile_features(ioctl_bench PUBLIC cxx_std_20)
ndcm_defaults(ioctl_bench)

# tests/vm runs it again on rdmacm.
ndcm_suite(ioctl_tests
    SOURCES
        device_test.cpp
        ibal_test.cpp
        nd_test.cpp
        pairing_test.cpp
        post_test.cpp
        registration_test.cpp
        spin_test.cpp
        sweep_test.cpp
    LINKS ioctl_bench counted_allocations held_registration
    LABELS quick threads)

# Apart, since ThreadSanitizer allows no thread in a child. A child also cannot free what the
# parent's other threads held.
ndcm_suite(ioctl_fork_tests SOURCES fork_test.cpp LINKS ioctl_bench held_registration
    ENVIRONMENT ${on_loopback} ASAN_OPTIONS=detect_leaks=0)
