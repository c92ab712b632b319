include(../harness/pytest.cmake)

add_executable(rdmacm_peer peer.c)
target_link_libraries(rdmacm_peer PRIVATE PkgConfig::NDCM_RDMA)
set_target_properties(rdmacm_peer PROPERTIES C_STANDARD 11 C_EXTENSIONS ON)
ndcm_defaults(rdmacm_peer)

add_executable(atomics_client atomics_client.cpp)
target_link_libraries(atomics_client PRIVATE ndcm::ndi)
ndcm_defaults(atomics_client)

set(NDCM_GUEST_SUITES suite CACHE STRING "The C++ suites to run in the guest, as for pytest -k")

# Each test boots a guest. These take longest, so they start first, and run side by side.
ndcm_add_pytest(rdmacm_suites OPTIONS -k ${NDCM_GUEST_SUITES} PROPERTIES COST 1000 LABELS guest)
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
    # A sanitized program takes seconds to start in the guest, and the other tests start hundreds.
    set(selection -k ${NDCM_GUEST_SUITES})
else()
    ndcm_add_pytest(rdmacm OPTIONS -k "not suite" PROPERTIES COST 1000 LABELS guest)
endif()
ndcm_add_pytest(iwarp OPTIONS --driver=siw ${selection} PROPERTIES COST 900 LABELS guest)
