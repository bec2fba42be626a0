version 1.0

# Each shard asks for 128 MB. The last needs more.
workflow sizes {
  scatter (megabytes in [10, 20, 200]) {
    call fill { input: megabytes = megabytes }
  }
  output {
    Array[Int] filled = fill.filled
  }
}

task fill {
  input {
    Int megabytes
  }
  command <<<
    /usr/bin/python3 -c 'import time; held = b"x" * (~{megabytes} << 20); time.sleep(1); print(len(held) >> 20)'
  >>>
  runtime {
    memory: "128 MB"
  }
  output {
    Int filled = read_int(stdout())
  }
}
