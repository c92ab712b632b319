# How every target of the project is built.

if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_CXX_EXTENSIONS OFF)
    set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
    find_program(NDCM_CCACHE ccache)
    if(NDCM_CCACHE)
        set(CMAKE_C_COMPILER_LAUNCHER ${NDCM_CCACHE})
        set(CMAKE_CXX_COMPILER_LAUNCHER ${NDCM_CCACHE})
    endif()
endif()

function(ndcm_warnings target)
    # Leaving members out of a designated initialiser is how this API takes defaults.
    target_compile_options(${target} PRIVATE
        -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-missing-field-initializers
        -Werror=switch $<$<BOOL:${NDCM_WERROR}>:-Werror>)
endfunction()

# Lets a target include <LAYER/...> for the current folder, and nothing else of the tree. A layer
# therefore sees another only by linking it, which keeps the dependencies pointing one way.
function(ndcm_expose_folder target scope)
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME layer)
    set(view ${CMAKE_CURRENT_BINARY_DIR}/include)
    file(MAKE_DIRECTORY ${view})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${layer} SYMBOLIC)
    target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${view}>)
endfunction()

# Adds the library ndcm::NAME.
function(ndcm_library name)
    add_library(ndcm_${name} ${ARGN})
    add_library(ndcm::${name} ALIAS ndcm_${name})
    target_compile_features(ndcm_${name} PUBLIC cxx_std_20)
    set_target_properties(ndcm_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    ndcm_warnings(ndcm_${name})
endfunction()
