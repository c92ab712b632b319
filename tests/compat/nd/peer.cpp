// An ND client for one connection with a program that shares no code with it. It prints what it
// sees as lines of JSON. As `ping` and `answer` it speaks one round of rping's protocol.
#include "side.hpp"

#include <iostream>

using namespace ndcm::tests;

namespace {

constexpr ULONG size = 64;

/// What rping sends about a buffer. Every field is in network order, as an ND token already is.
struct Advert {
    UINT64 address;
    UINT32 token;
    UINT32 length;
};

void print_offer(const char* event, Side& side)
{
    const auto [inbound, outbound] = side.read_limits();
    printf(R"({"event":"%s","init_depth":%u,"resp_res":%u,"pdata":")", event, outbound, inbound);
    for (const char byte : side.peer_data()) printf("%02x", static_cast<unsigned char>(byte));
    std::cout << "\"}" << std::endl; // NOLINT(performance-avoid-endl)
}

void await(Side& side, int completions)
{
    while (completions-- > 0) must(side.next_result().Status);
}

void post_receive(Side& side)
{
    const ND2_SGE sink = side.piece(0, sizeof(Advert));
    must(side.qp->Receive(nullptr, &sink, 1));
}

void send(Side& side, Advert advert)
{
    const ND2_SGE source{&advert, sizeof advert};
    must(side.qp->Send(nullptr, &source, 1, ND_OP_FLAG_INLINE | ND_OP_FLAG_SILENT_SUCCESS));
}

/// The peer reads our text with our token, and writes it back.
void ping(Side& side)
{
    strcpy_s(&side.memory[1000], size, "rdma-ping-0: from ND");
    for (const std::size_t offset : {1000U, 2000U}) {
        post_receive(side);
        send(side, {htonll(side.remote(offset)), side.region->GetRemoteToken(), htonl(size)});
        await(side, 1);
    }
    printf(R"({"event":"result","text":"%s"})"
           "\n",
           &side.memory[2000]);
}

/// We read the peer's text with its token, and write it back.
void answer(Side& side)
{
    const ND2_SGE text = side.piece(1000, size);
    for (const auto transfer : {&IND2QueuePair::Read, &IND2QueuePair::Write}) {
        await(side, 1);
        Advert advert{};
        memcpy(&advert, side.memory.data(), sizeof advert);
        post_receive(side);
        must((*side.qp.*transfer)(nullptr, &text, 1, ntohll(advert.address), advert.token, 0));
        await(side, 1);
        send(side, {});
    }
}

void run(std::string_view role, const Address& address)
{
    const Started started;
    Address local;
    SIZE_T room = local.size;
    must(NdResolveAddress(address.get(), address.size, local.out(), &room));
    Side side{local};

    if (role == "connect" || role == "ping") {
        side.request.succeed(side.connect(address, 2, 8, "hello"));
        print_offer("reply", side);
        side.request.succeed(side.connector->CompleteConnect(&side.request));
        if (role == "ping") ping(side);
    } else {
        printf(R"({"event":"listening","port":%u})"
               "\n",
               ntohs(side.listen().port()));
        fflush(stdout);
        side.await_request();
        print_offer("request", side);
        post_receive(side);
        side.request.succeed(side.accept(4, 16, "welcome"));
        if (role == "answer") answer(side);
    }
    if (role != "ping") side.request.succeed(side.connector->NotifyDisconnect(&side.request));
    side.request.succeed(side.connector->Disconnect(&side.request));
}

} // namespace

int main(int argc, char** argv)
try {
    if (argc != 3) throw std::runtime_error{"usage: nd_peer connect|listen|ping|answer ADDR:PORT"};
    run(argv[1], Address{argv[2]});
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
