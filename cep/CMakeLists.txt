ndcm_library(cep
    describe.cpp
    detail/containers.cpp
    endpoint.cpp
    error.cpp
    ladder.cpp
    manager.cpp
    manager_receive.cpp
    manager_retry.cpp
    manager_send.cpp
    manager_tables.cpp
    wire.cpp)
ndcm_expose_folder(ndcm_cep PUBLIC)

ndcm_library(cep_testing
    testing/host.cpp
    testing/link.cpp
    testing/pair.cpp)
target_link_libraries(ndcm_cep_testing PUBLIC ndcm::cep)
