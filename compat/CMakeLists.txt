ndcm_library(compat
    nd/adapter.cpp
    nd/address.cpp
    nd/connector.cpp
    nd/library.cpp
    nd/provider.cpp
    nd/queues.cpp
    nd/session.cpp
    nd/support.cpp
    nd/v1/adapter.cpp
    nd/v1/connector.cpp
    nd/v1/endpoint.cpp
    win32/address.cpp
    win32/callback.cpp
    win32/crt.cpp
    win32/device.cpp
    win32/device_file.cpp
    win32/dispatcher.cpp
    win32/error.cpp
    win32/event.cpp
    win32/file.cpp
    win32/fork.cpp
    win32/format.cpp
    win32/futex.cpp
    win32/handle.cpp
    win32/heap.cpp
    win32/lock.cpp
    win32/main.cpp
    win32/pages.cpp
    win32/port.cpp
    win32/printf.cpp
    win32/resolver.cpp
    win32/signal.cpp
    win32/system.cpp
    win32/text.cpp
    win32/thread.cpp
    win32/time.cpp
    win32/timer.cpp
    win32/unload.cpp
    win32/wait.cpp)
target_link_libraries(ndcm_compat PUBLIC ndcm::ioctl Threads::Threads PRIVATE $<BUILD_INTERFACE:Boost::headers>)
set_source_files_properties(win32/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# A client needs only C++17, and sees only include/ and the other spellings of its names.
target_compile_features(ndcm_compat INTERFACE cxx_std_17)
ndcm_expose_folder(ndcm_compat PRIVATE)
include(spellings.cmake)
ndcm_write_spellings(${CMAKE_CURRENT_BINARY_DIR}/spellings)
target_include_directories(ndcm_compat SYSTEM PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/spellings>)

# Our own code has no use for the macros that make room for a client's.
target_compile_definitions(ndcm_compat PRIVATE NDCM_NO_MS_PRINTF NDCM_NO_OLD_SAL NOMINMAX)
