// Opens a library as NCCL and brpc do, and prints the file in which it finds a function.
#include <dlfcn.h>
#include <stdio.h>

static void show(const char* lookup, const void* function)
{
    Dl_info info;
    printf("%s %s\n", lookup, function && dladdr(function, &info) ? info.dli_fname : "nothing");
}

int main(int argc, char** argv)
{
    if (argc < 3) {
        fputs("usage: run_loader LIBRARY FUNCTION [VERSION]\n", stderr);
        return 2;
    }
    void* library = dlopen(argv[1], RTLD_NOW);
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    show("dlsym", dlsym(library, argv[2]));
    if (argc > 3) show("dlvsym", dlvsym(library, argv[2], argv[3]));
    return dlclose(library);
}
