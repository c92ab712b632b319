foreach(example client server echo_client echo_server remote_read own_qp)
    add_executable(example_${example} ${example}.cpp)
    target_link_libraries(example_${example} PRIVATE ndcm::ndi)
    ndcm_warnings(example_${example})
endforeach()
target_link_libraries(example_own_qp PRIVATE PkgConfig::RDMA)

ndcm_suite(example_unit_test SOURCES unit_test.cpp LINKS ndcm::cep_testing)
