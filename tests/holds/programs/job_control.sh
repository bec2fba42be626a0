#!/bin/bash
# Parents that watch for stopped children.
set -m
for _ in 1 2 3 4 5 6; do
    dd if=/dev/zero of=/dev/null bs=20M count=1 status=none
    echo "status $?"
done
script -qec 'seq 3000 | cksum' /dev/null </dev/null
