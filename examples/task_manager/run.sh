#!/bin/sh
# A task manager in Pascal, scored by the share of sessions that it gets right. It needs Free Pascal (fpc).
cd "$(dirname "$0")" || exit
exec auto_tool_agent solve fast --ext .pas --evaluator evaluator.py --target 1 -u task.txt "$@"
