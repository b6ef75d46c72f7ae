"""LangChain's create_agent with one tool, and its defaults."""

import os

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI


def double(n: int) -> int:
    """Double a number."""
    return 2 * n


agent = create_agent(ChatOpenAI(model=os.environ["OPENAI_MODEL_NAME"]), tools=[double])
print(agent.invoke({"messages": [{"role": "user", "content": "double the number 21"}]})["messages"][-1].content)
