# The library that `ndcm run` preloads. It has its own hidden copy of cep and of ndi's modules, as
# the program may have another. It leaves out the rdmacm fabric, which would call the library itself.
ndcm_glob(sources verbs/*.cpp verbs/cm/*.cpp)
add_library(ndcm_verbs SHARED ${sources} $<TARGET_OBJECTS:ndcm_cep>)
foreach(module IN ITEMS base os rc verbs cm roce)
    target_sources(ndcm_verbs PRIVATE $<TARGET_OBJECTS:ndi_${module}>)
endforeach()
ndcm_library_defaults(ndcm_verbs)
ndcm_expose(ndcm_verbs PRIVATE verbs)
target_include_directories(ndcm_verbs PRIVATE
    $<TARGET_PROPERTY:ndi_roce,INTERFACE_INCLUDE_DIRECTORIES>
    $<TARGET_PROPERTY:ndi_qp_attr,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(ndcm_verbs PRIVATE -fno-semantic-interposition)

target_link_libraries(ndcm_verbs PRIVATE Boost::headers fmt::fmt Threads::Threads
    PkgConfig::NDCM_ISAL ${CMAKE_DL_LIBS} PkgConfig::NDCM_RDMA)
# The real libraries serve the calls that need no device, also to a program that has our handle.
target_link_options(ndcm_verbs PRIVATE LINKER:--no-as-needed)

set(map ${PROJECT_SOURCE_DIR}/cmake/exports/verbs.map)
target_link_options(ndcm_verbs PRIVATE LINKER:--version-script=${map} LINKER:-z,nodelete)
set_target_properties(ndcm_verbs PROPERTIES
    LINK_DEPENDS ${map}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# These define calls that others declare, and must not meet those declarations in a batch.
set_source_files_properties(verbs/dlopen.cpp verbs/refused.cpp verbs/sysfs.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(verbs/dlopen.cpp PROPERTIES
    COMPILE_OPTIONS "-O2;-foptimize-sibling-calls;-fno-sanitize=all;-fno-stack-protector")
# With 64-bit offsets the C library's headers would give two of its wrappers one name.
set_source_files_properties(verbs/sysfs.cpp PROPERTIES
    COMPILE_OPTIONS "-U_FILE_OFFSET_BITS;-U_TIME_BITS")
