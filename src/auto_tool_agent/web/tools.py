"""The Tools pages."""

from fastapi import APIRouter

from auto_tool_agent.web import tools_changing, tools_running, tools_viewing

router = APIRouter()
for part in (tools_viewing, tools_changing, tools_running):
    router.include_router(part.router)
