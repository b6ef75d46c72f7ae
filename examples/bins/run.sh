#!/bin/sh
# Packs sizes into few bins. The score is the share of their room that is filled.
cd "$(dirname "$0")" || exit
exec auto_tool_agent solve evolve --initial initial.py --evaluator evaluator.py "$@" \
    "pack(sizes, capacity) gives a list of bins, each a list of sizes whose sum is at most capacity. Use as few bins as you can."
