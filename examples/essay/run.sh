#!/bin/sh
# Three essays and a merge. Prose cannot be measured, so a model judges them. Further options are passed on.
cd "$(dirname "$0")" || exit
exec auto_tool_agent solve fast --ext .md "$@" \
    "Write an essay of about 250 words, with a title, on why old bridges outlast new software."
