include(../harness/pytest.cmake)

add_executable(version_from_c version_from_c.c)
ndcm_defaults(version_from_c)
target_link_libraries(version_from_c PRIVATE ndcm::ioctl)
add_test(NAME version_from_c COMMAND version_from_c)

ndcm_add_pytest(uapi)
set_property(TEST uapi APPEND PROPERTY ENVIRONMENT CC=${CMAKE_C_COMPILER})
