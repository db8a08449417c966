// Spends its time in C, on the stack that Go switches to for that.
package main

// __attribute__((noinline)) void hot(void) { for (volatile long i = 0; i < 200000000; i++) {} }
import "C"

func main() { C.hot() }
