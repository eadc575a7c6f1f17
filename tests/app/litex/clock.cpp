// Clocks the SoC until its firmware ends, or for far longer than that takes.
#include "Vtop.h"

int main() {
    Vtop top;
    for (long clock = 0; clock < 4000000; clock++) {
        if (Verilated::gotFinish()) return 0;
        top.sys_clk = !top.sys_clk;
        top.eval();
    }
    return 1;
}
