#define CATCH_CONFIG_RUNNER
#include "catch.hpp"

#include <iostream>
#include <string_view>

namespace {

/// A test spec that selects the case with this name.
std::string spec_of(std::string_view name)
{
    std::string spec;
    for (const char letter : name) {
        if (std::string_view{"\\,[]"}.find(letter) != std::string_view::npos) spec += '\\';
        spec += letter;
    }
    return spec;
}

/// Prints a call of ndcm_case(), in cases.cmake, for each case that is not hidden. Catch2's own
/// listings differ between its versions, and wrap long lines.
void list_for_ctest()
{
    for (const auto& test : Catch::getRegistryHub().getTestCaseRegistry().getAllTests()) {
        const auto& info = test.getTestCaseInfo();
        if (info.isHidden()) continue;
        std::cout << "ndcm_case([==[" << info.name << "]==] [==[" << spec_of(info.name)
                  << "]==] [==[" << info.tagsAsString() << "]==])\n";
    }
}

} // namespace

int main(int argc, char** argv)
try {
    if (argc == 2 && std::string_view{argv[1]} == "--list-for-ctest") {
        list_for_ctest();
        return 0;
    }
    return Catch::Session{}.run(argc, argv);
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
