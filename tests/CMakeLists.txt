find_package(Catch2 REQUIRED)
find_package(rapidcheck REQUIRED)

# For ndcm_suite(): the ENVIRONMENT of one that runs only on roce, and what one on ndi PRECOMPILEs.
set(on_loopback NDCM_FABRIC=roce NDCM_TEST_ADDRESS=127.0.0.1)
set(asio_headers
    <boost/asio/any_completion_handler.hpp> <boost/asio/any_io_executor.hpp>
    <boost/asio/deferred.hpp> <boost/asio/io_context.hpp> <boost/asio/use_awaitable.hpp>
    <boost/asio/use_future.hpp>)

add_subdirectory(support)
add_subdirectory(cep)
add_subdirectory(ndi)
add_subdirectory(roce)
add_subdirectory(simulated)
add_subdirectory(compat)
add_subdirectory(fuzz)
add_subdirectory(uapi)
add_subdirectory(ioctl)
add_subdirectory(plugin)
add_subdirectory(field)
add_subdirectory(cli)
add_subdirectory(models)
add_subdirectory(modules)
add_subdirectory(verbs)
add_subdirectory(run)
add_subdirectory(vm)
