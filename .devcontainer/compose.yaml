# The project's and the service's names make the container's: auto_tool_agent-dev-1.
name: auto_tool_agent

services:
  dev:
    build:
      context: .
      args:
        USER_ID: ${DEV_USER_ID:-1000}
        GROUP_ID: ${DEV_GROUP_ID:-1000}
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    env_file:
      - path: ../.env
        required: false
    # A name alone passes your shell's value in, and overrides .env. The product still reads the checkout's .env itself.
    environment:
      - AWS_PROFILE
      - AWS_REGION
      - AWS_DEFAULT_REGION
      - AWS_ACCESS_KEY_ID
      - AWS_SECRET_ACCESS_KEY
      - AWS_SESSION_TOKEN
    volumes:
      - ..:/workspace
      - ~/.aws:/home/dev/.aws:ro
      # The checkout's own .venv was made for your system, not for this one.
      - venv:/workspace/.venv
      - cache:/home/dev/.cache

volumes:
  venv:
  cache:
