// Three loops: one recurses in goroutines, one allocates, and one only computes.
package main

import "time"

var kept [64][]*int

//go:noinline
func spin(steps int) (state int) {
	for ; steps > 0; steps-- {
		state = state*6364136223846793005 + steps
	}
	return
}

//go:noinline
func descend(depth int) int {
	if depth == 1 {
		return spin(3000000) + 1
	}
	return descend(depth-1) + 1
}

//go:noinline
func recurseInGoroutine() {
	done := make(chan int)
	go func() { done <- descend(500) }()
	<-done
}

//go:noinline
func allocate() {
	for i := range kept {
		kept[i] = make([]*int, 20000)
	}
}

//go:noinline
func compute() { spin(1000000) }

func main() {
	for _, loop := range []func(){recurseInGoroutine, allocate, compute} {
		for start := time.Now(); time.Since(start) < 200*time.Millisecond; {
			loop()
		}
	}
}
