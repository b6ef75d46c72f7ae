"""One run as a page of text, for `runs show`."""

import textwrap
from collections import Counter
from collections.abc import Iterator

from auto_tool_agent.core.events import CallMade
from auto_tool_agent.core.report import Report, cost_in_words
from auto_tool_agent.history.records import PastRun, PastStep


def page_of(run: PastRun, steps: list[PastStep], calls: dict[int, list[CallMade]]) -> str:
    lines = list(_facts(run))
    for step in steps:
        lines += ["", f"Step {step.number}{', failed' if step.failed else ''}: {_spending(step)}"]
        lines += _section("Reply", step.reply) or _section("Replayed cell", step.cell)
        lines += _section("Calls", _listed(calls.get(step.number, [])))
        lines += _section("Observation", step.observation)
    for number in sorted(calls.keys() - {step.number for step in steps}):
        lines += ["", "After the last step:" if steps else "With no step:", *_section("Calls", _listed(calls[number]))]
    return "\n".join(lines)


def _facts(run: PastRun) -> Iterator[str]:
    report = run.report
    facts = [
        ("Run", run.id),
        ("Started", run.started),
        ("Request", run.request),
        ("Status", f"{run.status} (killed, or still running)" if run.status == "unfinished" else run.status),
        ("Error", report.error),
        ("Model", run.answerer),
        ("Spent", _spending(report)),
        ("Saved", report.saved_tokens and f"{report.saved_tokens:,} tokens, {report.saved_seconds:.1f} s"),
        ("Wrote", ", ".join(report.tools_written)),
        ("Used", ", ".join(report.tools_used)),
        ("Recipe", report.recipe),
        *(("Made", file) for file in report.files),
        *(("Warning", warning) for warning in report.warnings),
    ]
    return (f"{label + ':':9}{fact}".replace("\n", "\n" + " " * 9) for label, fact in facts if fact)


def _spending(spent: Report | PastStep) -> str:
    cost = cost_in_words(spent.cost_usd)
    return f"{spent.input_tokens:,} + {spent.output_tokens:,} tokens, {cost}, {spent.seconds:.2f} s"


def _section(title: str, text: str) -> list[str]:
    """Indented, so that nothing from a model or from data can pass for a heading."""
    return [f"  {title}:", textwrap.indent(text.rstrip(), "    ")] if text.strip() else []


def _listed(calls: list[CallMade]) -> str:
    lines = []
    for call, count in Counter(calls).items():
        place = " ".join(filter(None, [call.account, call.region]))
        notes = [place and f" in {place}", call.error and f": {call.error}", f" ({count} times)" if count > 1 else ""]
        lines.append(call.target + "".join(notes))
    return "\n".join(lines)
