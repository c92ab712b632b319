include(../harness/pytest.cmake)

ndcm_add_pytest(uapi)
set_property(TEST uapi APPEND PROPERTY ENVIRONMENT CC=${CMAKE_C_COMPILER})
