// Works on small stacks that lie side by side. cgo makes it link dynamically.
package main

import "C"
import "time"

//go:noinline
func done() {}

//go:noinline
func work(sums chan int) {
	sum := 0
	for i := 0; i < 100000; i++ {
		sum += i ^ sum
	}
	sums <- sum
}

func main() {
	sums := make(chan int)
	for end := time.Now().Add(time.Second); time.Now().Before(end); done() {
		for i := 0; i < 50; i++ {
			go work(sums)
		}
		for i := 0; i < 50; i++ {
			<-sums
		}
	}
}
