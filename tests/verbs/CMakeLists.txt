# The libibverbs half of the preloaded library. Linking it first has the effect of a preload.
ndcm_suite(verbs_tests
    SOURCES event_test.cpp memory_test.cpp qp_test.cpp rig.cpp
    LINKS ndcm_verbs PkgConfig::NDCM_RDMA Threads::Threads
    LABELS quick threads)

# ThreadSanitizer cannot follow a child that starts a thread.
ndcm_suite(verbs_fork_tests
    SOURCES fork_test.cpp rig.cpp
    LINKS ndcm_verbs PkgConfig::NDCM_RDMA
    LABELS quick)
