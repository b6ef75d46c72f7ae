from harness import doubling_tool
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from scripted import Call, calls

from auto_tool_agent import Agent


def replies_of(tools, model):
    """What the tools said to LangChain's agent."""
    *_, (_, state) = create_agent(model, tools).stream({"messages": "go"}, stream_mode=["messages", "values"])
    return [(message.status, message.text) for message in state["messages"] if message.type == "tool"]


def test_langchain_asks_the_agent_and_then_calls_the_tool_that_it_forged(scripted, processes):
    model = ChatOpenAI(model="gpt-4.1")
    agent = Agent(name="smith", description="Works things out.", model=model, system_prompt="generic")
    scripted.replies += [calls(Call("smith", {"request": "double 21"})), doubling_tool(), "It is 42."]
    assert replies_of([agent.as_tool()], model) == [("success", "42")]
    assert scripted.requests[0]["tools"][0]["function"]["description"] == "Works things out."
    assert "temperature" not in scripted.requests[1]

    scripted.replies += [calls(Call("double", {"n": 4}), Call("double", {"m": 4})), "It is 8."]
    answered, refused = replies_of(agent.library_tools(), model)
    assert answered == ("success", "8") and refused[0] == "error" and 'no argument "m"' in refused[1]
    assert scripted.requests[3]["tools"][0]["function"]["parameters"]["properties"] == {"n": {"type": "integer"}}
    assert not processes()
