# A plug-in that holds every layer. Its version script hides them, so that it really unloads.
add_library(plugin MODULE use_c.cpp use_nd.cpp use_ndi.cpp)
target_include_directories(plugin PRIVATE ../compat/nd)
target_link_libraries(plugin PRIVATE ioctl_bench nd_bench ndcm::ndi)
target_link_options(plugin PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/plugin.map)
ndcm_defaults(plugin)
set_target_properties(ioctl_bench nd_bench PROPERTIES POSITION_INDEPENDENT_CODE ON)
set_target_properties(plugin PROPERTIES UNITY_BUILD OFF) # The two benches have names in common.

# It exports a getaddrinfo of its own, which stands in for a slow name server.
add_executable(plugin_host host.cpp)
target_include_directories(plugin_host PRIVATE ../support)
target_compile_features(plugin_host PRIVATE cxx_std_20)
target_link_libraries(plugin_host PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(plugin_host PRIVATE LINKER:--export-dynamic-symbol=getaddrinfo)
ndcm_defaults(plugin_host)
add_dependencies(plugin_host plugin)

foreach(scenario IN ITEMS ndi c nd unload_in_lookup exit_in_lookup fork_in_lookup)
    add_test(NAME plugin_${scenario} COMMAND plugin_host $<TARGET_FILE:plugin> ${scenario})
    set_tests_properties(plugin_${scenario} PROPERTIES TIMEOUT 30 ENVIRONMENT NDCM_FABRIC=roce)
endforeach()
# What the parent's busy threads hold is out of the child's reach, and would count as leaked.
set_property(TEST plugin_fork_in_lookup APPEND PROPERTY ENVIRONMENT ASAN_OPTIONS=detect_leaks=0)
