// The examples' main(): runs a coroutine with the program's one argument, and prints its error.
#pragma once

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include <iostream>
#include <span>

namespace asio = boost::asio;

inline int run(asio::awaitable<void> (*task)(std::string), std::span<char*> arguments)
try {
    if (arguments.size() != 2) {
        std::cerr << "usage: " << arguments[0] << " ADDR[:PORT]\n";
        return 2;
    }
    std::cout << std::unitbuf;
    asio::io_context io;
    asio::co_spawn(io, task(arguments[1]), [](const std::exception_ptr& error) {
        if (error) std::rethrow_exception(error);
    });
    io.run();
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
