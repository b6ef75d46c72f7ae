#!/usr/bin/env bash
# Starts the dev container and opens a shell in it. "up" only starts it, and "down" removes it.
set -euo pipefail
cd "$(dirname "$0")"

fail() {
    echo "$1" >&2
    exit 2
}

compose() {
    docker compose version >/dev/null 2>&1 || fail "Docker Compose is missing. Install Docker with Compose 2.24 or later."
    docker compose --project-name auto_tool_agent --file .devcontainer/compose.yaml "$@"
}

start() {
    if ((EUID != 0)); then # the container's user is never root
        export DEV_USER_ID=$EUID DEV_GROUP_ID=${GROUPS[0]}
    fi
    mkdir -p ~/.aws .venv # Docker would make a missing one as root
    compose up --build --detach
    compose exec -T dev make setup
}

case "${1:-shell}" in
up) start ;;
shell)
    running=$(compose ps --quiet --status running dev)
    [[ $running ]] || start
    exec docker exec -it auto_tool_agent-dev-1 bash -l
    ;;
down) compose down ;;
*) fail "Usage: $0 [up|shell|down]" ;;
esac
