"""The result of a call, in MCP's JSON. Some clients show only its text and some only its structure, so each has all."""

import json
from pathlib import Path
from typing import Any

from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.report import Report
from auto_tool_agent.output.delivery import deliver
from auto_tool_agent.output.formats import render

MOST_CHARACTERS, _MOST_NOTES, _NOTE_CHARACTERS = 40_000, 20, 2000


def answered(answer: Answer, report: Report, folder: Path) -> dict[str, Any]:
    """An answer that is too long goes whole to a file in the folder."""
    is_text = not answer.listed and isinstance(answer.value, str)
    format, text = "text" if is_text else "json", ""
    for piece in render(answer, format):
        if len(text := text + piece) > MOST_CHARACTERS:
            break
    notes = _notes(report)
    if len(text) <= MOST_CHARACTERS:
        content = {"value": text if is_text else json.loads(text)}
    else:
        whole = folder / f"answer-{report.run_id}.{'txt' if is_text else 'json'}"
        deliver(answer, format, whole)
        size = f"{sum(1 for _ in answer.items()):,} items" if answer.listed else f"{whole.stat().st_size:,} bytes"
        notes.insert(0, f"This is only the start of an answer of {size}. All of it is in {whole}")
        text = text[:MOST_CHARACTERS]
        content = {"start": text.rpartition("\n")[0] or text, "whole": str(whole)}
        text = content["start"]
    facts = {"status": report.status, "notes": notes, "files": report.files[:_MOST_NOTES], "run_id": report.run_id}
    # The notes come first, since a client may cut the end off.
    return {"content": _blocks("\n".join(notes), text), "structuredContent": facts | content}


def failed(error: str, report: Report | None = None) -> dict[str, Any]:
    notes = _notes(report) if report else []
    return {"content": _blocks(error[:MOST_CHARACTERS], "\n".join(notes)), "isError": True}


def _notes(report: Report) -> list[str]:
    return [
        *["The answer is incomplete."] * (report.status == "incomplete"),
        *_some([f"Warning: {warning}" for warning in report.warnings]),
        *_some([f"Made {file}" for file in report.files]),
        *(f"The tool {name} was written, and can now be called." for name in report.tools_written),
    ]


def _some(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_NOTES
    return [line[:_NOTE_CHARACTERS] for line in lines[:_MOST_NOTES]] + [f"... and {more:,} more"] * (more > 0)


def _blocks(*texts: str) -> list[dict[str, str]]:
    return [{"type": "text", "text": text} for text in texts if text]
