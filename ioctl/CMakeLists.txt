ndcm_glob(sources *.cpp abi/*.cpp objects/*.cpp)
ndcm_library(ioctl ${sources})
ndcm_precompile(ndcm_ioctl <boost/asio/io_context.hpp> <boost/asio/use_awaitable.hpp>)
# The tables name their functions alike.
set_source_files_properties(abi/nd.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Its users see only the C headers, and need no C++20.
ndcm_expose_folder(ndcm_ioctl PRIVATE)
target_link_libraries(ndcm_ioctl PUBLIC ndcm::uapi PRIVATE ndcm::ndi)
