# Include paths that hold only what a target may use, so that a wrong include does not build.

# Lets `target` include the `paths`, which are files or folders here, as <LAYER/PATH>. Each call
# makes a folder of links. Where links cannot be made, as on Windows, it sees the whole tree.
function(ndcm_expose target scope)
    cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME layer)
    set(view ${CMAKE_CURRENT_BINARY_DIR}/include/${target}_${scope})
    file(REMOVE_RECURSE ${view})
    file(MAKE_DIRECTORY ${view}/${layer})
    foreach(path IN LISTS ARGN)
        file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${path} ${view}/${layer}/${path}
            RESULT failed SYMBOLIC)
        if(failed)
            set(view ${PROJECT_SOURCE_DIR})
            break()
        endif()
    endforeach()
    target_include_directories(${target} ${scope} $<BUILD_INTERFACE:${view}>)
endfunction()

# Sets `variable` to the files here that match the patterns that follow.
function(ndcm_glob variable)
    file(GLOB found CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
    set(${variable} ${found} PARENT_SCOPE)
endfunction()

# Adds a module of ndi: a target that can include its own folder, its HEADERS and the modules that
# it USES. Without SOURCES, it has all of its folder's.
function(ndi_module name)
    cmake_parse_arguments(module "" "" "SOURCES;HEADERS;USES;LINKS" ${ARGN})
    if(NOT module_SOURCES)
        ndcm_glob(module_SOURCES ${name}/*.cpp)
    endif()
    add_library(ndi_${name} OBJECT ${module_SOURCES})
    ndcm_library_defaults(ndi_${name})
    ndcm_expose(ndi_${name} PUBLIC ${name} ${module_HEADERS})
    ndcm_precompile(ndi_${name} ${ndi_precompiled})
    list(TRANSFORM module_USES PREPEND ndi_)
    target_link_libraries(ndi_${name} PUBLIC ${module_USES} PRIVATE ${module_LINKS})
endfunction()
