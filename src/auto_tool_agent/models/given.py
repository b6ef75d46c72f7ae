"""A LangChain chat model that the caller has made."""

from typing import Any

from langchain_core.language_models import BaseChatModel

from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.models.catalog import look_up
from auto_tool_agent.models.chat import ChatModel
from auto_tool_agent.models.profile import Profile


def name_of(chat: Any) -> str:
    """As PROVIDER/NAME, by what it tells LangChain's traces."""
    inner = getattr(chat, "bound", None) or getattr(chat, "runnable", chat)  # after bind() or with_fallbacks()
    if not isinstance(inner, BaseChatModel):
        raise UsageError(f'model= takes "PROVIDER/NAME" or a LangChain chat model, not a {type(chat).__name__}.')
    facts = inner._get_ls_params()
    return f"{facts.get('ls_provider') or 'langchain'}/{facts.get('ls_model_name') or type(inner).__name__}"


def given_model(chat: Any, name: str) -> ChatModel:
    """It keeps its own temperature."""
    listing = look_up(*name.split("/", 1))
    context_tokens = (getattr(chat, "profile", None) or {}).get("max_input_tokens") or listing.context_tokens
    return ChatModel(chat, Profile(name, context_tokens, listing.cost, takes=listing.takes, takes_temperature=False))
