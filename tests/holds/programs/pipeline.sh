#!/bin/bash
# Programs that trust each transfer to be whole.
python3 -u -c 'print("A" * 30000000)' | python3 -c 'import sys; print(len(sys.stdin.read()))'
dd if=/dev/urandom bs=20M count=1 status=none | wc -c
seq 300000 | gzip | gunzip | sort -r | cksum
