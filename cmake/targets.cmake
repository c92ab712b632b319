# How every target of the project is built.

include(${CMAKE_CURRENT_LIST_DIR}/modules.cmake)

if(PROJECT_IS_TOP_LEVEL)
    if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE Release)
    endif()
    set(CMAKE_CXX_EXTENSIONS OFF)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
    find_program(NDCM_CCACHE ccache)
    if(NDCM_CCACHE)
        set(CMAKE_C_COMPILER_LAUNCHER ${NDCM_CCACHE})
        set(CMAKE_CXX_COMPILER_LAUNCHER ${NDCM_CCACHE})
    endif()
endif()

if(NDCM_FAST_LINK)
    include(CheckLinkerFlag)
    check_linker_flag(CXX -fuse-ld=mold NDCM_HAS_MOLD)
endif()

# Gives a target our warnings. With CMAKE_UNITY_BUILD, as in the presets, it also compiles the
# sources of a folder together: most of a file's time goes into the headers that they share.
function(ndcm_defaults target)
    if(NOT MSVC)
        # We leave members out of designated initialisers on purpose.
        target_compile_options(${target} PRIVATE
            -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers
            $<$<BOOL:${NDCM_WERROR}>:-Werror>
            # It takes a source in a batch for a header, and misreads Asio's coroutine frames.
            "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage;-Wno-mismatched-new-delete>")
    endif()

    get_target_property(type ${target} TYPE)
    if(NDCM_FAST_LINK AND NDCM_HAS_MOLD AND type STREQUAL EXECUTABLE)
        target_link_options(${target} PRIVATE -fuse-ld=mold)
    endif()

    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
        cmake_path(GET source PARENT_PATH folder)
        string(MAKE_C_IDENTIFIER "in_${folder}" group)
        set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
    endforeach()
endfunction()

# Precompiles headers for a target's C++ sources, if NDCM_PRECOMPILE is on, as in the dev preset.
# Name other people's, such as <boost/asio/post.hpp>: a change to one rebuilds the whole target.
function(ndcm_precompile target)
    if(NDCM_PRECOMPILE)
        list(TRANSFORM ARGN REPLACE ">$" "$<ANGLE-R>" OUTPUT_VARIABLE headers)
        list(TRANSFORM headers REPLACE "^.+$" "$<$<COMPILE_LANGUAGE:CXX>:\\0>")
        target_precompile_headers(${target} PRIVATE ${headers})
    endif()
endfunction()

# Lets a target include <LAYER/...> for the current folder, and nothing else of the tree. A layer
# therefore sees another only by linking it, which keeps the dependencies pointing one way.
function(ndcm_expose_folder target scope)
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME layer)
    set(view ${CMAKE_CURRENT_BINARY_DIR}/include)
    file(MAKE_DIRECTORY ${view})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${layer} RESULT failed SYMBOLIC)
    if(failed) # As on Windows, without the privilege.
        set(view ${PROJECT_SOURCE_DIR})
    endif()
    target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${view}>)
endfunction()

# How the code of a library is compiled.
function(ndcm_library_defaults target)
    target_compile_features(${target} PRIVATE cxx_std_20)
    set_target_properties(${target} PROPERTIES
        POSITION_INDEPENDENT_CODE ON
        CXX_VISIBILITY_PRESET default) # Whatever the parent's is: our maps do the hiding.
    ndcm_defaults(${target})
    if(NOT CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
        return()
    endif()
    # This lets position-independent code be inlined. But the layers above ndi have global state,
    # which a program shares with its libraries by interposition.
    if(target MATCHES "cep|ndi")
        target_compile_options(${target} PRIVATE -fno-semantic-interposition)
    endif()
    if(BUILD_SHARED_LIBS)
        set_target_properties(${target} PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
    endif()
endfunction()

# Adds the library ndcm::NAME. A shared one exports what cmake/exports/NAME.map names.
function(ndcm_library name)
    set(target ndcm_${name})
    add_library(${target} ${ARGN})
    add_library(ndcm::${name} ALIAS ${target})
    # Raise this for the C++ libraries when a symbol or a public struct's layout changes. The C and
    # COM interfaces, ioctl and compat, never do.
    set(soversion 1)
    set_target_properties(${target} PROPERTIES
        EXPORT_NAME ${name}
        VERSION ${soversion}.${PROJECT_VERSION}
        SOVERSION ${soversion})
    ndcm_library_defaults(${target})

    if(BUILD_SHARED_LIBS AND CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
        set(map ${PROJECT_SOURCE_DIR}/cmake/exports/${name}.map)
        target_link_options(${target} PRIVATE LINKER:--version-script=${map})
        set_target_properties(${target} PROPERTIES LINK_DEPENDS ${map})
    endif()
endfunction()
