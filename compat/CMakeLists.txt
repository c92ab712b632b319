ndcm_glob(sources nd/*.cpp nd/v1/*.cpp win32/*.cpp)
ndcm_library(compat ${sources})
target_link_libraries(ndcm_compat PUBLIC ndcm::ioctl Threads::Threads PRIVATE $<BUILD_INTERFACE:Boost::headers>)
# A program may define what these do, and the linker must then be able to leave them out.
set_source_files_properties(nd/exports.cpp nd/support.cpp win32/main.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# A client needs only C11 or C++17, and sees only include/ and the headers that are made from it.
# CMake refuses a C++ feature in a project that has no C++.
target_compile_features(ndcm_compat INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_17>)
# The headers lean on POSIX, which -std=c11 would hide.
target_compile_definitions(ndcm_compat INTERFACE $<$<COMPILE_LANGUAGE:C>:_DEFAULT_SOURCE=>)
ndcm_expose_folder(ndcm_compat PRIVATE)
include(cobjmacros.cmake)
include(spellings.cmake)
ndcm_write_cobjmacros(${CMAKE_CURRENT_BINARY_DIR}/generated/ndcm_cobjmacros.h)
ndcm_write_spellings(${CMAKE_CURRENT_BINARY_DIR}/generated)
target_include_directories(ndcm_compat SYSTEM PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/generated>)

# COM passes a GUID by pointer in C and by reference in C++, which UBSan takes for another type.
target_compile_options(ndcm_compat PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)

# Our own code has no use for the macros that make room for a client's.
target_compile_definitions(ndcm_compat PRIVATE NDCM_NO_MS_PRINTF NDCM_NO_OLD_SAL NOMINMAX)

if(NDCM_WITH_RDMACM)
    include(verbs/target.cmake)
    add_library(ndcm::verbs ALIAS ndcm_verbs)
endif()
