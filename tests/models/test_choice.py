import subprocess
import sys

import pytest

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.models.choice import choose_model

AZURE = {"AZURE_OPENAI_API_KEY": "k", "AZURE_OPENAI_ENDPOINT": "https://a.example", "AZURE_OPENAI_DEPLOYMENT": "mine"}
URL = "http://localhost:8080/v1"


def choose(flag=None, **variables):
    return choose_model(flag, Environment(variables))


def test_each_source_of_a_model_yields_to_the_one_before_it():
    variables = {"AWS_ACCESS_KEY_ID": "k", "AWS_PROFILE": "p", "PPLX_API_KEY": "k", "HF_TOKEN": "k"}
    for more, name, explicit in [
        ({}, "local", False),
        ({"GROQ_API_KEY": "k"}, "groq/", False),
        ({"GEMINI_API_KEY": "k"}, "gemini/", False),
        ({"ANTHROPIC_API_KEY": "k"}, "anthropic/", False),
        (AZURE, "azure/mine", False),
        ({"OPENAI_API_KEY": "k"}, "openai/gpt-", False),
        ({"OPENAI_MODEL_NAME": "org/named"}, "openai/org/named", False),
        ({"AUTO_TOOL_AGENT_MODEL": "groq/other"}, "groq/other", True),
        ({"flag": "local/small"}, "local/small", True),
    ]:
        variables |= more
        choice = choose(**variables)
        assert choice.name.startswith(name)
        assert (choice.explicit, choice.is_local) == (explicit, name.startswith("local"))


def test_a_base_url_alone_selects_its_server():
    choice = choose(OPENAI_BASE_URL=URL + "/", ANTHROPIC_API_KEY="k")
    assert (choice.name, choice.endpoint, choice.key) == ("openai/default", URL, None)


@pytest.mark.parametrize(
    ("flag", "variable"),
    [
        ("gemini", "GOOGLE_API_KEY"),
        ("perplexity/sonar-pro", "PPLX_API_KEY"),
        ("huggingface/org/name", "HF_TOKEN"),
        ("mistral/mistral-large-latest", "MISTRAL_API_KEY"),
    ],
)
def test_a_provider_takes_its_key_from_its_variable(flag, variable):
    assert choose(flag, **{variable: "the-key\n"}).key == "the-key"
    with pytest.raises(UsageError, match=f"Set {variable}"):
        choose(flag)


@pytest.mark.parametrize(
    ("variables", "remedy"),
    [
        ({"flag": "antropic/claude"}, "Did you mean anthropic"),
        ({"flag": "gpt-4o"}, "PROVIDER/NAME"),
        ({"flag": "huggingface", "HF_TOKEN": "k"}, "--model huggingface/NAME"),
        ({"AZURE_OPENAI_API_KEY": "k"}, "AZURE_OPENAI_ENDPOINT"),
        ({"AZURE_OPENAI_API_KEY": "k", "AZURE_OPENAI_ENDPOINT": URL}, "AZURE_OPENAI_DEPLOYMENT"),
        ({"OPENAI_BASE_URL": "localhost:8080"}, "OPENAI_BASE_URL is not a URL"),
        ({"OPENAI_BASE_URL": "http://localhost:port"}, "OPENAI_BASE_URL is not a URL"),
        ({"OPENAI_API_KEY": "“quoted”"}, "Check OPENAI_API_KEY"),
    ],
)
def test_a_wrong_set_up_names_its_remedy(variables, remedy):
    with pytest.raises(UsageError, match=remedy):
        choose(**variables)


def test_nothing_shown_holds_a_secret():
    choice = choose(OPENAI_API_KEY="secret-1", OPENAI_BASE_URL="https://me:secret-2@a.example/v1?key=secret-3")
    assert "secret" not in repr(choice)
    assert choice.endpoint == "https://a.example/v1"


def test_the_environment_beats_a_file_under_either_name_of_a_variable():
    environment = Environment({"GEMINI_API_KEY": "mine"}, {"GOOGLE_API_KEY": "theirs"})
    assert choose_model(None, environment).key == "mine"


def test_a_working_folder_cannot_divert_a_provider_that_may_find_its_own_credentials():
    with pytest.raises(UsageError, match="may not set WATSONX_API_BASE"):
        choose_model("watsonx/granite", Environment(working_file={"WATSONX_API_BASE": URL}))


def test_choosing_imports_no_heavy_library():
    code = """
import sys
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.models import choice, opening
choice.choose_model("mistral/large", Environment({"MISTRAL_API_KEY": "k"}))
print({"litellm", "openai", "langchain_core", "langsmith", "httpx2"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
