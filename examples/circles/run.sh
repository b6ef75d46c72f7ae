#!/bin/sh
# Packs 26 circles in a unit square. The initial program scores 2.166667; the best known sum of radii is 2.63598.
cd "$(dirname "$0")" || exit
exec auto_tool_agent solve evolve --initial initial.py --evaluator evaluator.py --target 2.63598 "$@" \
    "pack() gives 26 circles (x, y, radius) inside the unit square, with no overlap. Make the sum of radii as large as you can."
