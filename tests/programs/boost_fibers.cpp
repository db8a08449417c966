#include "spin.h"
#include <boost/context/fiber.hpp>

FRAME void work()
{
    BURN(2000000);
}

int main()
{
    boost::context::fiber fiber{[](boost::context::fiber &&caller) {
        REPEAT_FOR(0.2) {
            work();
            caller = std::move(caller).resume();
        }
        return std::move(caller);
    }};
    while (fiber)
        fiber = std::move(fiber).resume();
}
