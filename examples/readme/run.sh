#!/bin/sh
# A README for the code in shop/, which the agents read. A model judges the drafts.
cd "$(dirname "$0")" || exit
exec auto_tool_agent solve fast --ext .md "$@" \
    "Write a short README for the code in shop/basket.py and shop/prices.py: what it does, and an example of its use."
