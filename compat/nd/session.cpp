#include <compat/nd/session.hpp>

#include <compat/win32/no_destructor.hpp>

namespace ndcm::compat::nd {
namespace {

struct Current {
    win32::ProviderMutex mutex;
    std::weak_ptr<Session> session;

    void unload()
    {
        const std::lock_guard held{mutex};
        session.reset();
    }
};

} // namespace

std::shared_ptr<Session> Session::get()
{
    auto& current = win32::no_destructor<Current>();
    const std::lock_guard held{current.mutex};
    std::shared_ptr<Session> session = current.session.lock();
    if (!session || session->is_inherited())
        current.session = session = std::make_shared<Session>();
    return session;
}

bool Session::is_open()
{
    auto& current = win32::no_destructor<Current>();
    const std::lock_guard held{current.mutex};
    return !current.session.expired();
}

Session::Session()
{
    check(ndcm_open(&file_));
    const HRESULT status = call(NDCM_ND_PROVIDER_INIT, ndcm_nd_handle{NDCM_ND_VERSION});
    if (FAILED(status)) ndcm_close(file_);
    check(status);
}

std::vector<ndcm_sockaddr> Session::addresses(ULONG code, std::uint64_t handle) const
{
    for (std::vector<ndcm_sockaddr> list(64);; list.resize(2 * list.size())) {
        ULONG bytes = 0;
        const HRESULT status = call(code, ndcm_nd_handle{NDCM_ND_VERSION, 0, handle},
                                    std::as_writable_bytes(std::span{list}), &bytes);
        check(status);
        if (status == STATUS_MORE_ENTRIES) continue;
        list.resize(bytes / sizeof(ndcm_sockaddr));
        return list;
    }
}

std::shared_ptr<OverlappedFile> OverlappedFile::open(std::shared_ptr<Session> session)
{
    ndcm_file id = 0;
    check(ndcm_open(&id));
    try {
        check(session->call(NDCM_ND_PROVIDER_BIND_FILE, ndcm_nd_handle{NDCM_ND_VERSION, 0, id}));
        return std::make_shared<OverlappedFile>(std::move(session), id);
    } catch (...) {
        ndcm_close(id);
        throw;
    }
}

std::shared_ptr<OverlappedFile> OverlappedFile::from(HANDLE handle)
{
    auto file = win32::find_handle<OverlappedFile>(handle);
    require(file != nullptr, ND_INVALID_HANDLE);
    return file;
}

} // namespace ndcm::compat::nd
