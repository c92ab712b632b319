// The main of a program that has only a wmain. Nothing else may be in this file: the linker then
// takes it from the archive only when main is missing, and never into a client's shared library.
#include <compat/win32/no_destructor.hpp>
#include <compat/win32/text.hpp>

#include <cstdio>
#include <cstdlib>
#include <vector>

// Each way to declare wmain is a symbol of its own. Those that the program lacks are null.
namespace forms {
[[gnu::weak]] int plain(int, wchar_t**, wchar_t**) asm("wmain");
[[gnu::weak]] int three(int, wchar_t**, wchar_t**) asm("_Z5wmainiPPwS0_");
[[gnu::weak]] int two(int, wchar_t**) asm("_Z5wmainiPPw");
[[gnu::weak]] int constant(int, wchar_t**) asm("_Z5wmainiPPKw");
[[gnu::weak]] int none() asm("_Z5wmainv");
} // namespace forms

namespace {

class WideList {
public:
    /// Returns a writable wide copy of a list that ends with null.
    wchar_t** copy(char** list)
    {
        for (; *list != nullptr; ++list) texts_.push_back(ndcm::compat::win32::widen(*list));
        for (auto& text : texts_) pointers_.push_back(text.data());
        pointers_.push_back(nullptr);
        return pointers_.data();
    }

private:
    std::vector<std::wstring> texts_;
    std::vector<wchar_t*> pointers_;
};

struct Lists {
    WideList arguments;
    WideList environment;
};

} // namespace

int main(int argc, char** argv, char** envp)
{
    auto& lists = ndcm::compat::win32::no_destructor<Lists>();
    wchar_t** arguments = lists.arguments.copy(argv);
    if (forms::two) return forms::two(argc, arguments);
    if (forms::constant) return forms::constant(argc, arguments);
    if (forms::none) return forms::none();
    if (forms::three) return forms::three(argc, arguments, lists.environment.copy(envp));
    if (forms::plain) return forms::plain(argc, arguments, lists.environment.copy(envp));

    std::fputs("This program was linked with neither main nor wmain.\n", stderr);
    return EXIT_FAILURE;
}
