"""Carries out a reply's `<savetofile>` and `<appendtofile>` tags, inside the jail."""

from collections.abc import Sequence

from auto_tool_agent.agent.reply import FileTag
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.jail.running import Outcome

_NOTHING_ELSE = "The rest of the reply was not carried out."


def write_files(tags: Sequence[FileTag], workshop: Workshop) -> Outcome:
    """Its output tells the model what was written. It stops at the first fault."""
    if fault := next((tag.fault for tag in tags if tag.fault), None):
        return Outcome("", f"{fault} Nothing was written, and nothing ran.")
    told: list[str] = []
    for tag in tags:
        function = "append_string_to_file" if tag.appends else "save_string_to_file"
        # By its full name, since a written tool may have the short one.
        call = f"auto_tool_agent.tools.{function}({tag.content!r}, {tag.name!r})"
        workshop.confirm(call)
        outcome = workshop.run(f"import auto_tool_agent.tools\nprint({call})")
        if outcome.error:
            cause = outcome.error.partition("\n")[2] if outcome.error.startswith("In the cell") else outcome.error
            error = f"{tag.name} could not be written. {cause}\n{_NOTHING_ELSE}"
            return Outcome("\n".join(told), error, stopped=outcome.stopped)
        place = "" if outcome.output.strip() == tag.name else f", as {outcome.output.strip()}"
        told.append(f"{'Appended' if tag.appends else 'Saved'} {len(tag.content):,} characters to {tag.name}{place}.")
    return Outcome("\n".join(told))
