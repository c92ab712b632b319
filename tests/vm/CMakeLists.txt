include(../harness/pytest.cmake)

add_executable(rdmacm_peer peer.c)
target_link_libraries(rdmacm_peer PRIVATE PkgConfig::RDMA)
set_target_properties(rdmacm_peer PROPERTIES C_STANDARD 11 C_EXTENSIONS ON)
ndcm_warnings(rdmacm_peer)

# The longest test starts first, so that the others run beside it.
ndcm_add_pytest(rdmacm COST 1000)
