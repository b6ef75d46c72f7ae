from auto_tool_agent.cli import run_as_process

raise SystemExit(run_as_process())
