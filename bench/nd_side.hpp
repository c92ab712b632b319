// One end of a NetworkDirect connection on loopback.
#pragma once

#include <array>
#include <cstdio>
#include <cstdlib>

#include <ndsupport.h>

namespace ndcm::bench {

inline void must(HRESULT status)
{
    if (status == ND_SUCCESS) return;
    std::fprintf(stderr, "an ND call failed with %08x\n", status);
    std::_Exit(EXIT_FAILURE);
}

/// Its objects last as long as the process.
class NdSide {
public:
    NdSide()
    {
        must(NdStartup());
        must(NdOpenAdapter(IID_IND2Adapter, address(), sizeof address_, out(adapter_)));
        must(adapter_->CreateOverlappedFile(&file_));
        must(adapter_->CreateCompletionQueue(IID_IND2CompletionQueue, file_, 256, 0, 0, out(cq_)));
        must(adapter_->CreateQueuePair(IID_IND2QueuePair, cq_, cq_, nullptr, 128, 128, 1, 1, 64,
                                       out(qp_)));
        must(adapter_->CreateConnector(IID_IND2Connector, file_, out(connector_)));
        IND2MemoryRegion* region = nullptr;
        must(adapter_->CreateMemoryRegion(IID_IND2MemoryRegion, file_, out(region)));
        finish(region, region->Register(memory_.data(), sizeof memory_,
                                        ND_MR_FLAG_ALLOW_LOCAL_WRITE, &request_));
        token_ = region->GetLocalToken();
    }

    /// Calls `announce(port)`, in network order, once it listens.
    void accept(const auto& announce)
    {
        IND2Listener* listener = nullptr;
        ULONG size = sizeof address_;
        must(adapter_->CreateListener(IID_IND2Listener, file_, out(listener)));
        must(listener->Bind(address(), size));
        must(listener->Listen(1));
        must(listener->GetLocalAddress(address(), &size));
        announce(address_.sin_port);
        finish(listener, listener->GetConnectionRequest(connector_, &request_));
        finish(connector_, connector_->Accept(qp_, 0, 0, nullptr, 0, &request_));
    }

    void connect(in_port_t port)
    {
        must(connector_->Bind(address(), sizeof address_));
        address_.sin_port = port;
        finish(connector_,
               connector_->Connect(qp_, address(), sizeof address_, 0, 0, nullptr, 0, &request_));
        finish(connector_, connector_->CompleteConnect(&request_));
    }

    [[nodiscard]] IND2QueuePair& qp() const { return *qp_; }
    [[nodiscard]] IND2CompletionQueue& cq() const { return *cq_; }

    /// Its registered memory is in two halves.
    std::array<char, 64>& half(std::size_t which) { return memory_[which % 2]; }
    ND2_SGE piece(std::size_t which) { return {half(which).data(), 64, token_}; }

private:
    template <class Interface>
    static void** out(Interface*& object)
    {
        return reinterpret_cast<void**>(&object);
    }

    sockaddr* address() { return reinterpret_cast<sockaddr*>(&address_); }

    void finish(IND2Overlapped* object, HRESULT status)
    {
        must(status == ND_PENDING ? object->GetOverlappedResult(&request_, TRUE) : status);
    }

    sockaddr_in address_ = [] {
        sockaddr_in loopback{.sin_family = AF_INET};
        loopback.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        return loopback;
    }();
    IND2Adapter* adapter_ = nullptr;
    HANDLE file_ = nullptr;
    IND2CompletionQueue* cq_ = nullptr;
    IND2QueuePair* qp_ = nullptr;
    IND2Connector* connector_ = nullptr;
    OVERLAPPED request_{};
    std::array<std::array<char, 64>, 2> memory_{};
    UINT32 token_ = 0;
};

} // namespace ndcm::bench
