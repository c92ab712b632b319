// usage: bench_nd SECONDS
//
// `ndcm bench latency` with a NetworkDirect program at each end, on loopback. Prints the median
// time of a 64-byte send, one way, in us.
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include <ndsupport.h>

namespace {

void must(HRESULT status)
{
    if (status == ND_SUCCESS) return;
    std::fprintf(stderr, "bench_nd: a call failed with %08x\n", status);
    std::_Exit(EXIT_FAILURE);
}

/// Its objects last as long as the process.
class Side {
public:
    Side()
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

    /// Writes its port to `pipe`.
    void accept(int pipe)
    {
        IND2Listener* listener = nullptr;
        ULONG size = sizeof address_;
        must(adapter_->CreateListener(IID_IND2Listener, file_, out(listener)));
        must(listener->Bind(address(), size));
        must(listener->Listen(1));
        must(listener->GetLocalAddress(address(), &size));
        must(write(pipe, &address_.sin_port, 2) == 2 ? ND_SUCCESS : ND_UNSUCCESSFUL);
        finish(listener, listener->GetConnectionRequest(connector_, &request_));
        finish(connector_, connector_->Accept(qp_, 0, 0, nullptr, 0, &request_));
    }

    void connect(int pipe)
    {
        must(connector_->Bind(address(), sizeof address_));
        must(read(pipe, &address_.sin_port, 2) == 2 ? ND_SUCCESS : ND_UNSUCCESSFUL);
        finish(connector_,
               connector_->Connect(qp_, address(), sizeof address_, 0, 0, nullptr, 0, &request_));
        finish(connector_, connector_->CompleteConnect(&request_));
    }

    std::array<char, 64>& half(std::size_t which) { return memory_[which % 2]; }

    void receive(std::size_t which)
    {
        const ND2_SGE piece{half(which).data(), 64, token_};
        must(qp_->Receive(nullptr, &piece, 1));
    }

    void send(std::size_t which)
    {
        const ND2_SGE piece{half(which).data(), 64, token_};
        must(qp_->Send(nullptr, &piece, 1, ND_OP_FLAG_INLINE));
    }

    void await_message()
    {
        for (ND2_RESULT result{};;) {
            if (cq_->GetResults(&result, 1) == 0) continue;
            must(result.Status);
            if (result.RequestType == Nd2RequestTypeReceive) return;
        }
    }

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

[[noreturn]] void serve(int pipe)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Side side;
    side.receive(0);
    side.receive(1);
    side.accept(pipe);
    for (std::size_t round = 0;; ++round) {
        side.await_message();
        side.send(round);
        side.receive(round);
    }
}

} // namespace

int main(int argc, char** argv)
{
    using Clock = std::chrono::steady_clock;
    std::array<int, 2> port{};
    if (argc != 2 || pipe(port.data()) != 0) {
        std::fputs("usage: bench_nd SECONDS\n", stderr);
        return 2;
    }
    if (fork() == 0) serve(port[1]);
    close(port[1]);

    Side side;
    side.receive(1);
    side.connect(port[0]);
    std::vector<std::chrono::duration<float, std::micro>> times;
    const auto end = Clock::now() + std::chrono::duration<double>{std::atof(argv[1])};
    for (auto start = Clock::now(); times.empty() || start < end; start = Clock::now()) {
        ++side.half(0).back();
        side.send(0);
        side.receive(1);
        side.await_message();
        times.emplace_back(Clock::now() - start);
        must(side.half(0) == side.half(1) ? ND_SUCCESS : ND_UNSUCCESSFUL);
    }
    std::ranges::sort(times);
    std::printf("%f\n", times[times.size() / 2].count() / 2);
    std::fflush(stdout);
    std::_Exit(EXIT_SUCCESS);
}
