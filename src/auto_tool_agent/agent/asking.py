"""Sets the loop up for one request: the model, the first messages and the checks."""

from auto_tool_agent.agent import prompts
from auto_tool_agent.agent.briefing import brief
from auto_tool_agent.agent.budget import Budget
from auto_tool_agent.agent.conversation import Conversation
from auto_tool_agent.agent.examples import first_messages
from auto_tool_agent.agent.loop import solve
from auto_tool_agent.agent.review import Review
from auto_tool_agent.agent.workbench import Workbench
from auto_tool_agent.core.background import in_background
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.events import Briefed, ModelChosen, Notice
from auto_tool_agent.core.report import Report
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.library.archive import Archive
from auto_tool_agent.models.choice import Choice, choose_model
from auto_tool_agent.models.local import pending_download
from auto_tool_agent.models.opening import open_model
from auto_tool_agent.replay.solution import Solution

_FAILURE_CHARACTERS, _TOOLS_CHARACTERS = 400, 300


def ask_model(workshop: Workshop, advice: str, replay_failure: str, report: Report) -> Solution:
    request, emit = workshop.request, workshop.emit
    choice = _choose_model(workshop)
    workshop.jail.prepare(aws="boto3" in advice)
    _mention_archive(workshop)
    failure = (
        replay_failure and f"Earlier code for this request now fails:\n{clip(replay_failure, _FAILURE_CHARACTERS)}"
    )
    room = prompts.FACTS_CHARACTERS - len(failure)
    # The jail looks at the data while this process imports the model's library.
    gathering = in_background(brief, workshop, "AWS" in advice, room - _TOOLS_CHARACTERS)
    with open_model(choice, workshop.environment, emit) as model:
        briefing = gathering.result()
        workshop.jail.wait_until_ready()
        report.model = model.name
        emit(ModelChosen(model.name, choice.endpoint))
        emit(Briefed(briefing.text))
        tools = prompts.tool_list(workshop.sandbox.search(request, prompts.TOOLS_SHOWN), room - len(briefing.text))
        start = first_messages(advice + _rules_of_the_run(workshop), request, briefing.kinds, model.embedded)
        facts = "\n\n".join(filter(None, [tools, briefing.text, failure]))
        conversation = Conversation(start, facts, request, model.context_tokens)
        workbench = Workbench(workshop, model.name)
        review = Review(workshop, workbench, briefing, is_weak=model.embedded)
        budget = Budget(workshop.settings, report, workshop.deadline)
        try:
            step = solve(conversation, model, workbench, review, budget, emit)
        finally:
            report.model_requests = model.requests
    assert step.answer
    return Solution(
        step.answer, workbench.turns, is_prose=not step.cell, shown_first=f"{briefing.data}\n{replay_failure}"
    )


def _choose_model(workshop: Workshop) -> Choice:
    choice = choose_model(workshop.settings.model, workshop.environment)
    download = choice.is_local and not choice.explicit and pending_download(choice.name)
    if download and not workshop.broker.grants.confirm(
        f"No model key is set. Download the embedded model, {download}?"
    ):
        raise UsageError(
            "No model is set up. Set OPENAI_API_KEY or another provider's key (see .env.example), "
            f"or add --model local to download {download} and run it here."
        )
    return choice


def _mention_archive(workshop: Workshop) -> None:
    for tool in Archive(workshop.settings.data_dir).fitting(workshop.request):
        if not workshop.sandbox.current([tool.name]):
            workshop.emit(Notice(f"An archived tool may fit. To use it: auto_tool_agent tools enable {tool.name}"))


def _rules_of_the_run(workshop: Workshop) -> str:
    imports, secrets = workshop.settings.imports, workshop.broker.placeholders
    rules = {"Import only": imports, "For web requests, os.environ holds": secrets}
    return "".join(f"\n{rule}: {', '.join(names)}." for rule, names in rules.items() if names)
