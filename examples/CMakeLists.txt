foreach(example client server echo_client echo_server polling_server remote_read own_qp
        adapter_events side_channel)
    add_executable(example_${example} ${example}.cpp)
    target_link_libraries(example_${example} PRIVATE ndcm::ndi)
    ndcm_defaults(example_${example})
endforeach()
target_link_libraries(example_own_qp PRIVATE PkgConfig::NDCM_RDMA)
target_link_libraries(example_side_channel PRIVATE PkgConfig::NDCM_RDMA)

add_executable(example_own_transport own_transport.cpp)
target_link_libraries(example_own_transport PRIVATE ndcm::cep)
ndcm_defaults(example_own_transport)

foreach(example c_client c_server)
    add_executable(example_${example} ${example}.c)
    target_link_libraries(example_${example} PRIVATE ndcm::ioctl)
    set_target_properties(example_${example} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
    ndcm_defaults(example_${example})
endforeach()

add_executable(example_nd_client nd_client.cpp)
target_link_libraries(example_nd_client PRIVATE ndcm::compat)
ndcm_defaults(example_nd_client)

add_executable(example_nd_c_client nd_c_client.c)
target_link_libraries(example_nd_c_client PRIVATE ndcm::compat)
set_target_properties(example_nd_c_client PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)
ndcm_defaults(example_nd_c_client)

add_subdirectory(firmware)
add_subdirectory(kv)
foreach(target firmware example_firmware kv kv_server kv_client)
    ndcm_defaults(${target})
endforeach()
add_dependencies(label_threads kv_server kv_client stock_buffers_preload)

# All of the above, for scripts/newest.
get_directory_property(programs BUILDSYSTEM_TARGETS)
add_custom_target(ndcm_examples)
add_dependencies(ndcm_examples ${programs} example_firmware kv_server kv_client)

ndcm_suite(example_unit_test SOURCES unit_test.cpp LINKS ndcm::cep_testing)
ndcm_suite(example_simulated_test SOURCES simulated_test.cpp LINKS ndcm::ndi_testing)

ndcm_suite(kv_tests
    SOURCES kv/tests/chaos_test.cpp kv/tests/client_test.cpp kv/tests/with_catch2.cpp
    LINKS kv ndcm::ndi_testing)

find_package(GTest REQUIRED)
add_executable(kv_gtest kv/tests/with_gtest.cpp)
target_link_libraries(kv_gtest PRIVATE kv ndcm::ndi_testing GTest::gtest_main)
ndcm_defaults(kv_gtest)
add_test(NAME kv_gtest COMMAND kv_gtest)

add_executable(example_unit_gtest unit_gtest.cpp)
target_link_libraries(example_unit_gtest PRIVATE ndcm::cep_testing GTest::gtest_main)
ndcm_defaults(example_unit_gtest)
add_test(NAME example_unit_gtest COMMAND example_unit_gtest)

# So that the Cortex-M's program is linted with the rest.
add_library(firmware_two_boards OBJECT firmware/two_boards.c)
target_link_libraries(firmware_two_boards PRIVATE firmware)
ndcm_defaults(firmware_two_boards)

# Our users may have this on, and must be able to leave options out.
foreach(example client server echo_client echo_server polling_server remote_read own_transport
        unit_test unit_gtest simulated_test)
    target_compile_options(example_${example} PRIVATE -Wmissing-field-initializers)
endforeach()
