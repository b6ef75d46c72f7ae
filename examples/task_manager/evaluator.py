"""The share of sessions in which the program prints exactly what it should."""

from pathlib import Path

from auto_tool_agent.tools import run_code

SESSIONS = {
    "add buy milk\nlist\n": "1. [ ] buy milk\n",
    "add one\nadd two\ndone 2\nlist\n": "1. [ ] one\n2. [x] two\n",
    "add one\ndone 7\ndone 0\n": "no such task\nno such task\n",
}


def evaluate(program_path: str) -> dict[str, float]:
    source, right = Path(program_path).read_text(), 0
    for typed, expected in SESSIONS.items():
        result = run_code("pascal", source, stdin=typed)
        if result["exit_code"] and result["phase"] == "compile":
            result.check()
        if result["stdout"] == expected:
            right += 1
        else:
            print(f"For {typed!r} it printed {result['stdout'][:200]!r}, not {expected!r}.")
    return {"combined_score": right / len(SESSIONS)}
