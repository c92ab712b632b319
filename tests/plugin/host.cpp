// plugin_host PLUGIN SCENARIO: loads the plug-in, uses it, and outlives it. It links none of ndcm.
#include "forked.hpp"

#include <dlfcn.h>
#include <netdb.h>

#include <atomic>
#include <filesystem>
#include <iostream>
#include <thread>

using namespace ndcm::tests;
using namespace std::chrono_literals;

namespace {

std::atomic<int> lookups_begun = 0;
std::atomic<int> lookups_ended = 0;
std::atomic<bool> name_server_answers = false;

class Plugin {
public:
    explicit Plugin(const char* path) : path_{path}, library_{dlopen(path, RTLD_NOW)}
    {
        if (library_ == nullptr) throw std::runtime_error{dlerror()};
    }

    void use(const std::string& layer) const { expect(find<bool()>("plugin_" + layer)()); }

    void abandon_lookups(int count) const
    {
        find<void(int, int (*)())>("plugin_abandon_lookups")(count,
                                                             [] { return lookups_begun.load(); });
    }

    void close() const { expect(dlclose(library_) == 0); }

    [[nodiscard]] bool is_loaded() const
    {
        return dlopen(path_, RTLD_NOW | RTLD_NOLOAD) != nullptr;
    }

private:
    template <class Function>
    [[nodiscard]] Function* find(const std::string& name) const
    {
        void* const found = dlsym(library_, name.c_str());
        expect(found != nullptr);
        return reinterpret_cast<Function*>(found);
    }

    const char* path_;
    void* library_;
};

/// Even a thread that was joined is listed for a moment longer.
void expect_no_other_thread()
{
    const auto threads = [] {
        return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
    };
    for (int i = 0; i < 5000 && threads() > 1; ++i) std::this_thread::sleep_for(1ms);
    expect(threads() == 1);
}

void use_and_unload(const char* path, const std::string& layer)
{
    for (int round = 0; round < 3; ++round) {
        const Plugin plugin{path};
        plugin.use(layer);
        plugin.close();
        expect(!plugin.is_loaded());
        expect_no_other_thread();
        expect(in_child([] {}) == "ok"); // Its handlers for fork() have gone too.
    }
}

void unload_in_lookup(const Plugin& plugin)
{
    plugin.abandon_lookups(1);
    std::thread name_server{[] {
        std::this_thread::sleep_for(100ms);
        name_server_answers = true;
    }};
    plugin.close();
    name_server.join();
    expect_no_other_thread();
    expect(lookups_ended == 1);
}

void fork_in_lookup(const Plugin& plugin)
{
    plugin.abandon_lookups(16); // As many as there are threads for.
    const std::string verdict = in_child([&] {
        plugin.use("ndi");
        expect(lookups_begun == 16);
    });
    if (verdict != "ok") throw std::runtime_error{verdict};
}

} // namespace

/// The C library's, but for one name, whose lookup hangs until the name server answers.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int getaddrinfo(const char* name, const char* service, const addrinfo* hints,
                           addrinfo** found)
{
    if (name == nullptr || std::string_view{name} != "slow.invalid") {
        const auto real = reinterpret_cast<decltype(&getaddrinfo)>(dlsym(RTLD_NEXT, "getaddrinfo"));
        return real(name, service, hints, found);
    }
    ++lookups_begun;
    while (!name_server_answers) std::this_thread::sleep_for(1ms);
    dlopen(nullptr, RTLD_NOW); // As when it loads a module of the name service switch.
    ++lookups_ended;
    return EAI_NONAME;
}

int main(int argc, char** argv)
try {
    expect(argc == 3);
    const std::string scenario = argv[2];
    if (scenario == "unload_in_lookup") {
        unload_in_lookup(Plugin{argv[1]});
    } else if (scenario == "exit_in_lookup") {
        Plugin{argv[1]}.abandon_lookups(1); // The name server never answers.
    } else if (scenario == "fork_in_lookup") {
        fork_in_lookup(Plugin{argv[1]});
    } else {
        use_and_unload(argv[1], scenario);
    }
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
