ndcm_library(cep
    describe.cpp
    endpoint.cpp
    error.cpp
    framing.cpp
    icrc.cpp
    ladder.cpp
    manager.cpp
    transport.cpp
    version.cpp
    wire.cpp
    detail/containers.cpp
    detail/manager_core.cpp
    detail/manager_receive.cpp
    detail/manager_retry.cpp
    detail/manager_send.cpp
    detail/manager_tables.cpp)
ndcm_glob(public *.hpp)
ndcm_expose(ndcm_cep PUBLIC ${public} testing)

# For cep itself, and for the tests of its insides.
add_library(ndcm_cep_detail INTERFACE)
ndcm_expose(ndcm_cep_detail INTERFACE detail)
target_include_directories(ndcm_cep PRIVATE
    $<TARGET_PROPERTY:ndcm_cep_detail,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_features(ndcm_cep PUBLIC cxx_std_20)
if(NOT BUILD_SHARED_LIBS) # A project in C alone has no C++ linker to add the runtime.
    target_link_libraries(ndcm_cep INTERFACE
        "$<$<LINK_LANGUAGE:C>:${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES}>")
endif()

ndcm_library(cep_testing
    testing/host.cpp
    testing/link.cpp
    testing/pair.cpp)
target_link_libraries(ndcm_cep_testing PUBLIC ndcm::cep)
