"""smolagents' CodeAgent with one tool, and its defaults but for the limit on steps."""

import os

from smolagents import CodeAgent, OpenAIServerModel, tool


@tool
def double(n: int) -> int:
    """Double a number.

    Args:
        n: The number.
    """
    return 2 * n


agent = CodeAgent(tools=[double], model=OpenAIServerModel(os.environ["OPENAI_MODEL_NAME"]), max_steps=30)
print(agent.run("double the number 21"))
