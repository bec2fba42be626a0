// Goroutines that the runtime preempts by signal, the collector, a pipe and a child.
package main

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"os/exec"
)

func main() {
	sums := make(chan uint32)
	for i := 0; i < 8; i++ {
		go func(seed byte) {
			var sum uint32
			for round := 0; round < 10; round++ {
				sum += crc32.ChecksumIEEE(bytes.Repeat([]byte{seed, byte(round)}, 1<<19))
			}
			sums <- sum
		}(byte(i))
	}
	var total uint32
	for i := 0; i < 8; i++ {
		total += <-sums
	}
	child := exec.Command("wc", "-c")
	child.Stdin = bytes.NewReader(make([]byte, 8<<20))
	count, trouble := child.Output()
	fmt.Println(total, string(count), trouble)
}
