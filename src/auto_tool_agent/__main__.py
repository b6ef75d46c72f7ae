from auto_tool_agent.cli import main

raise SystemExit(main())
