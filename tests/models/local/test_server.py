import json
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil
import pytest

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.models.local import serve_forever, serving

HELLO = [{"role": "user", "content": "Hello"}]


@pytest.fixture
def client(hub):
    with (
        serving("local", lambda event: None, Environment()) as endpoint,
        httpx.Client(
            base_url=endpoint.url.removesuffix("/v1"),
            headers={"Authorization": f"Bearer {endpoint.key}"},
            limits=httpx.Limits(max_keepalive_connections=0),  # the server may close one just as it is used again
        ) as client,
    ):
        assert endpoint.context_tokens == 512
        yield client


@contextmanager
def serve_command(model):
    """The command, its server process and the variables that it prints."""
    code = "import sys; from auto_tool_agent.cli.model import main; sys.exit(main(sys.argv[1:]))"
    arguments = [sys.executable, "-c", code, "serve", "--model", f"local/{model}"]
    with psutil.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as command:
        try:
            variables = dict(command.stdout.readline().strip().removeprefix("export ").split("=") for _ in range(3))
            [server] = command.children()
            yield command, server, variables
        finally:
            if command.poll() is None:
                command.kill()


def test_streams_a_chat_with_usage_and_prints_nothing(capfd, client):
    request = {"messages": HELLO, "max_tokens": 5, "temperature": 0, "stream": True}
    reply = client.post("/v1/chat/completions", json=request | {"stream_options": {"include_usage": True}})
    *pieces, end = [line.removeprefix("data: ") for line in reply.iter_lines() if line]
    assert end == "[DONE]"
    assert json.loads(pieces[-1])["usage"]["completion_tokens"] == 5
    assert [model["id"] for model in client.get("/v1/models").json()["data"]] == ["local"]
    assert capfd.readouterr() == ("", "")


def test_the_prompt_closes_the_system_turn_and_grows_only_at_its_end(client):
    def prompt(*messages):
        return client.post("/apply-template", json={"messages": messages}).json()["prompt"]

    system = {"role": "system", "content": "Be brief."}
    first = prompt(system, *HELLO)
    assert first == (
        "<|im_start|>system\n## Metadata\n\nReasoning Mode: /no_think\n\n## Custom Instructions\n\n"
        "Be brief.<|im_end|>\n<|im_start|>user\nHello<|im_end|>\n<|im_start|>assistant\n<think>\n\n</think>\n"
    )
    assert prompt(system, *HELLO, {"role": "assistant", "content": "Hi"}, *HELLO).startswith(first + "Hi<|im_end|>")


def test_token_ids_equal_the_original_tokenizers(client, tokenizer):
    text = Path(json.__file__).read_text() + "<|im_start|><think>I'LL pay 12345.6 €\r\n\t  你好 🙂 </think>"
    reply = client.post("/tokenize", json={"content": text, "add_special": True})
    assert reply.json()["tokens"] == tokenizer.encode(text).ids


def test_a_runs_server_is_private_and_ends_with_the_block(tiny_gguf):
    Path("xllamacpp.py").write_text("raise SystemExit('imported from the working folder')")
    before = set(psutil.Process().children())
    with serving(f"local/{tiny_gguf}", lambda event: None, Environment()) as endpoint:
        [server] = set(psutil.Process().children()) - before
        assert httpx.post(f"{endpoint.url}/chat/completions", json={"messages": HELLO}).status_code == 401
        assert endpoint.key not in " ".join(server.cmdline())
        assert {connection.laddr.ip for connection in server.net_connections()} == {"127.0.0.1"}
    assert not server.is_running()


def test_a_corrupt_file_is_explained(tiny_gguf):
    Path("half.gguf").write_bytes(tiny_gguf.read_bytes()[:-5000])
    expected = r"(?s)cannot load .*half\.gguf.*corrupted or incomplete"
    with pytest.raises(UsageError, match=expected), serving("local/half.gguf", lambda event: None, Environment()):
        pass


def test_a_busy_port_is_found_before_the_download(hub):
    with (
        socket.create_server(("127.0.0.1", 0)) as busy,
        pytest.raises(UsageError, match="Choose another --port"),
    ):
        serve_forever("local", print, Environment(), busy.getsockname()[1], print)
    assert not hub.requests


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_serve_needs_no_key_and_stops_cleanly(tiny_gguf, stop):
    with serve_command(tiny_gguf) as (command, server, variables):
        request = {"model": variables["OPENAI_MODEL_NAME"], "messages": HELLO, "max_tokens": 0}
        assert httpx.post(f"{variables['OPENAI_BASE_URL']}/chat/completions", json=request).status_code == 200
        command.send_signal(stop)
        assert "Traceback" not in command.communicate(timeout=30)[1]
        assert command.returncode == 0
        assert not server.is_running()


def test_the_server_dies_with_a_killed_parent(tiny_gguf):
    with serve_command(tiny_gguf) as (command, server, _):
        command.kill()
        assert psutil.wait_procs([server], timeout=30) == ([server], [])


def test_serve_reports_a_killed_server(tiny_gguf):
    with serve_command(tiny_gguf) as (command, server, _):
        server.kill()
        assert "perhaps for lack of memory" in command.communicate(timeout=30)[1]
        assert command.returncode == 1
