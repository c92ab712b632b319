include(../harness/pytest.cmake)

add_executable(rdmacm_peer peer.c)
target_link_libraries(rdmacm_peer PRIVATE PkgConfig::NDCM_RDMA)
set_target_properties(rdmacm_peer PROPERTIES C_STANDARD 11 C_EXTENSIONS ON)
ndcm_defaults(rdmacm_peer)

# A sanitized program takes seconds to start in the guest. The suites do most with the fewest.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
    set(selection -k suite)
endif()

# The longest tests start first, and their guests run side by side.
ndcm_add_pytest(rdmacm OPTIONS ${selection} PROPERTIES COST 1000)
ndcm_add_pytest(iwarp OPTIONS --driver=siw ${selection} PROPERTIES COST 900)
