// Equal work in functions whose names are easy to get wrong.
#include "spin.h"
#include <functional>

namespace
{
FRAME void hidden()
{
    SPIN(0.04);
}
} // namespace

namespace shop
{
enum class Mode { fast, safe };

template <Mode mode> FRAME void pack()
{
    SPIN(0.04);
}

FRAME void add(int)
{
    SPIN(0.04);
}
FRAME void add(double)
{
    SPIN(0.04);
}

struct Cart {
    FRAME void operator()()
    {
        SPIN(0.04);
    }
    FRAME void operator<<(int)
    {
        SPIN(0.04);
    }
    __attribute__((always_inline)) void weigh()
    {
        SPIN(0.04);
    }
};

__attribute__((cold, noipa)) void rare()
{
}

FRAME void check(bool is_unusual)
{
    if (is_unusual) {
        rare();
        SPIN(0.04);
    }
}
} // namespace shop

FRAME int main(int argc, char **)
{
    hidden();
    shop::pack<shop::Mode::fast>();
    shop::pack<shop::Mode::safe>();
    shop::add(1);
    shop::add(1.0);
    shop::Cart cart;
    cart();
    cart << 1;
    cart.weigh();
    shop::check(argc == 1);
    std::function<void()> jobs[] = {[] { SPIN(0.04); }, [] { SPIN(0.041); }};
    KEEP(jobs);
    for (auto &job : jobs)
        job();
}
