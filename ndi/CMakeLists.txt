# docs/architecture.md says what each module does. Their objects make up the one library.
set(ndi_precompiled <algorithm> <boost/asio/any_io_executor.hpp> <boost/system/system_error.hpp>
    <chrono> <fmt/format.h> <functional> <map> <memory> <mutex> <unordered_map>)

# Of the public headers, those with plain values belong to base. The others have the handles.
set(values access adapter_info address buffer completion counters error faults options refusal trace
    units)
list(TRANSFORM values APPEND .hpp)
ndi_module(base HEADERS ${values}
    SOURCES counters.cpp error.cpp faults.cpp options.cpp trace.cpp units.cpp)
target_link_libraries(ndi_base PUBLIC ndcm::cep Boost::headers fmt::fmt Threads::Threads)
ndi_module(os USES base)
ndi_module(rc USES base)
ndi_module(verbs USES os)
ndi_module(cm USES verbs)
ndi_module(roce USES cm rc LINKS PkgConfig::NDCM_ISAL)
ndi_module(testing USES roce)
# This header needs rdma-core's. The rdmacm fabric and compat/verbs share it.
add_library(ndi_qp_attr INTERFACE)
ndcm_expose(ndi_qp_attr INTERFACE qp_attr.hpp)
if(NDCM_WITH_RDMACM)
    ndcm_glob(rdmacm rdmacm/*.cpp)
    list(REMOVE_ITEM rdmacm rdmacm/absent.cpp)
    ndi_module(rdmacm USES cm qp_attr SOURCES ${rdmacm} LINKS PkgConfig::NDCM_RDMA)
else()
    ndi_module(rdmacm USES cm SOURCES rdmacm/absent.cpp)
endif()
if(NDCM_BUILD_TESTS) # So that it is compiled and linted with the rest.
    add_library(ndi_absent OBJECT rdmacm/absent.cpp)
    ndcm_defaults(ndi_absent)
    target_link_libraries(ndi_absent PRIVATE ndi_rdmacm)
endif()

ndcm_library(ndi adapter.cpp completion_queue.cpp connector.cpp context.cpp listener.cpp
    memory.cpp native.cpp queue_pair.cpp shared_receive_queue.cpp timer.cpp)
ndcm_precompile(ndcm_ndi ${ndi_precompiled} <boost/asio/use_awaitable.hpp>)
ndcm_glob(public *.hpp)
ndcm_expose(ndcm_ndi PUBLIC ${public})
ndcm_expose(ndcm_ndi PRIVATE detail)
foreach(module IN ITEMS base os rc verbs cm roce rdmacm testing)
    target_sources(ndcm_ndi PRIVATE $<TARGET_OBJECTS:ndi_${module}>)
    target_include_directories(ndcm_ndi PRIVATE
        $<TARGET_PROPERTY:ndi_${module},INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()
target_link_libraries(ndcm_ndi
    PUBLIC ndcm::cep Threads::Threads $<BUILD_INTERFACE:Boost::headers>
        # One who asks only for the layers above may have no Boost.
        $<INSTALL_INTERFACE:$<TARGET_NAME_IF_EXISTS:Boost::headers>>
    PRIVATE fmt::fmt PkgConfig::NDCM_ISAL)
if(NDCM_WITH_RDMACM)
    target_link_libraries(ndcm_ndi PRIVATE PkgConfig::NDCM_RDMA)
endif()

# The simulation needs ndi's insides, which a shared library hides, so its code is in ndi too.
add_library(ndcm_ndi_testing INTERFACE)
add_library(ndcm::ndi_testing ALIAS ndcm_ndi_testing)
set_target_properties(ndcm_ndi_testing PROPERTIES EXPORT_NAME ndi_testing)
ndcm_expose(ndcm_ndi_testing INTERFACE testing)
target_link_libraries(ndcm_ndi_testing INTERFACE ndcm::ndi)

# For the tests of ndi's insides: the library, and the headers of every module.
add_library(ndi_modules INTERFACE)
target_link_libraries(ndi_modules INTERFACE ndcm::ndi fmt::fmt)
target_include_directories(ndi_modules INTERFACE $<TARGET_PROPERTY:ndcm_ndi,INCLUDE_DIRECTORIES>)
