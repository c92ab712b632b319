find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(NDCM_PCAP REQUIRED IMPORTED_TARGET libpcap)

add_executable(ndcm_cli
    arguments.cpp
    commands.cpp
    connect.cpp
    demo.cpp
    hex.cpp
    info.cpp
    listen.cpp
    main.cpp
    output.cpp
    ping.cpp
    report.cpp
    session.cpp
    shortage.cpp
    bench/bench.cpp
    bench/connect.cpp
    bench/core.cpp
    bench/data.cpp
    bench/own_peer.cpp
    bench/stopwatch.cpp
    check/check.cpp
    check/child.cpp
    check/handshakes.cpp
    check/pair.cpp
    check/queues.cpp
    check/results.cpp
    check/transfers.cpp
    check/trial.cpp
    check/unregistered.cpp
    completion/bash.cpp
    completion/fish.cpp
    completion/syntax.cpp
    completion/zsh.cpp
    explain/batch.cpp
    explain/capture.cpp
    explain/connection.cpp
    explain/explain.cpp
    explain/flow.cpp
    explain/judge_data.cpp
    explain/judge_handshake.cpp
    explain/message.cpp
    explain/print_json.cpp
    explain/print_text.cpp
    explain/tracker.cpp
    explain/verdict.cpp
    run/program.cpp
    run/run.cpp)
set_target_properties(ndcm_cli PROPERTIES OUTPUT_NAME ndcm)
ndcm_expose_folder(ndcm_cli PRIVATE)
ndcm_defaults(ndcm_cli)
target_link_libraries(ndcm_cli PRIVATE
    ndcm::ndi CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json PkgConfig::NDCM_PCAP)

# `ndcm run` finds its library by this path from the installed program, so that a prefix can move.
include(GNUInstallDirs)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR
    BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE libraries)
target_compile_definitions(ndcm_cli PRIVATE NDCM_VERBS_FOLDER="${libraries}/ndcm")
if(TARGET ndcm_verbs)
    add_dependencies(ndcm_cli ndcm_verbs)
endif()

# They run once, and optimising CLI11 would be a fifth of the whole build.
set_source_files_properties(arguments.cpp commands.cpp
    PROPERTIES COMPILE_OPTIONS -O0 SKIP_UNITY_BUILD_INCLUSION ON)
