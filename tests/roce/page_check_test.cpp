// What registering learns about pages on roce, which pins none.
#include "bench.hpp"
#include "mapping.hpp"

#include <ndi/memory.hpp>
#include <ndi/os/pages.hpp>

#include <fstream>
#include <sstream>

namespace ndcm::tests {
namespace {

Failure registering_pages(std::span<std::byte> memory)
{
    const Bench net;
    return thrown_by([&] {
        const MemoryRegion region{ProtectionDomain{net.adapter}, memory, Access::remote_write};
    });
}

TEST_CASE("registering leaves every page of a large region untouched")
{
    const Mapping memory{std::size_t{1} << 30U};
    REQUIRE(!registering_pages(memory.bytes).code);
    std::vector<unsigned char> resident(memory.bytes.size() / page);
    REQUIRE(mincore(memory.bytes.data(), memory.bytes.size(), resident.data()) == 0);
    CHECK(std::ranges::count(resident, 1) == 0);
}

TEST_CASE("a page that is a guard within its mapping is refused, where Linux has those")
{
    constexpr int guard_install = 102;
    const Mapping memory{3 * page};
    const bool has_guard = madvise(&memory.bytes[page], page, guard_install) == 0;
    const Failure failure = registering_pages(memory.bytes);
    CHECK(bool{failure.code} == has_guard);
    if (has_guard) CHECK_THAT(failure.message, mentions("(offset 4096) is a guard page"));
}

TEST_CASE("the text of /proc/self/maps gives the same mappings as the kernel's query")
{
    const Mapping memory{6 * page};
    const auto start = reinterpret_cast<std::uintptr_t>(memory.bytes.data());
    const int file = memfd_create("a name - with spaces", 0);
    REQUIRE(mprotect(&memory.bytes[page], page, PROT_NONE) == 0);
    REQUIRE(mmap(&memory.bytes[3 * page], page, PROT_READ, MAP_SHARED | MAP_FIXED, file, 0) !=
            MAP_FAILED);
    close(file);

    std::ostringstream text;
    text << std::ifstream{"/proc/self/maps"}.rdbuf();
    const std::vector<os::Vma> expected{{start + page, start + 2 * page, false, false, false},
                                        {start + 2 * page, start + 3 * page, true, true, false},
                                        {start + 3 * page, start + 4 * page, true, false, true}};
    CHECK(os::parse_vmas(text.str(), start + page, start + 4 * page - 1) == expected);
    CHECK(os::vmas_in(start + page, start + 4 * page - 1) == expected);
}

} // namespace
} // namespace ndcm::tests
