ndcm_library(cep
    c_framing.cpp
    c_manager.cpp
    describe.cpp
    describe_values.cpp
    endpoint.cpp
    error.cpp
    framing.cpp
    icrc.cpp
    ladder.cpp
    manager.cpp
    side_channel.cpp
    transport.cpp
    version.cpp
    wire.cpp
    detail/containers.cpp
    detail/manager_core.cpp
    detail/manager_receive.cpp
    detail/manager_retry.cpp
    detail/manager_send.cpp
    detail/manager_tables.cpp)
ndcm_glob(public *.h *.hpp)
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
    testing/network.cpp
    testing/pair.cpp)
target_link_libraries(ndcm_cep_testing PUBLIC ndcm::cep)

if(CMAKE_SYSTEM_NAME STREQUAL Generic) # Firmware has fixed addresses, and links only what it calls.
    foreach(target ndcm_cep ndcm_cep_testing)
        set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
        target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti -ffunction-sections
            -fdata-sections $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>) # That is a note about g++ 6.
    endforeach()
endif()
