"""The embedded model: llama.cpp in a child process, behind an OpenAI-compatible endpoint on loopback.

Only the child (`__main__` and what it imports) needs the `local` extra.
"""

from auto_tool_agent.models.local.process import Endpoint, pending_download, serve_forever, serving

__all__ = ["Endpoint", "pending_download", "serve_forever", "serving"]
