from auto_tool_agent.tools import load_string_from_file, run_code, tool


@tool
def count_words(path: str) -> int:
    """Count the words of a file."""
    return int(run_code("bash", "wc -w", load_string_from_file(path)).check()["stdout"])
