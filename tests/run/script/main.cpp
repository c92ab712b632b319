// Goes through librdmacm's calls in one process, and prints what each gives.
// It knows nothing of ndcm, so Linux and `ndcm run` can be held to one transcript.
#include "scenarios.hpp"
#include "side.hpp"

#include <arpa/inet.h>

#include <iostream>
#include <set>

int main(int argc, char** argv)
{
    using namespace script;
    local_address.sin_family = AF_INET;
    if (argc < 2 || inet_pton(AF_INET, argv[1], &local_address.sin_addr) != 1) {
        std::cerr << "usage: cm_script LOCAL_IPV4_ADDRESS [SCENARIO...]\n";
        return 2;
    }
    const std::set<std::string> chosen{argv + 2, argv + argc};

    int status = 0;
    for (const auto group : {connects(), synchronous_ids(), endings(), ids(), wrong_states()}) {
        for (const Scenario& scenario : group) {
            if (!chosen.empty() && !chosen.contains(scenario.name)) continue;
            say(std::string{"== "} + scenario.name);
            try {
                scenario.run();
            } catch (const std::exception& error) {
                say(std::string{"stopped: "} + error.what());
                status = 1;
            }
        }
    }
    return status;
}
