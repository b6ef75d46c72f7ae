import gc

gc.set_threshold(200_000)  # as in the command

from auto_tool_agent.interop.mcp_server.worker import main  # noqa: E402

main()
gc.freeze()
