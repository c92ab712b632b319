foreach(example client server)
    add_executable(example_${example} ${example}.cpp)
    target_link_libraries(example_${example} PRIVATE ndcm::ndi)
    ndcm_warnings(example_${example})
endforeach()

ndcm_suite(example_unit_test SOURCES unit_test.cpp LINKS ndcm::cep_testing)
