"""Sets the loop up for one request: the model, the first messages and the checks."""

from auto_tool_agent.agent import prompts
from auto_tool_agent.agent.budget import Budget
from auto_tool_agent.agent.conversation import Conversation
from auto_tool_agent.agent.loop import solve
from auto_tool_agent.agent.review import Review
from auto_tool_agent.agent.workbench import Workbench
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.events import ModelChosen, Notice
from auto_tool_agent.core.report import Report
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.guest.preview import clip
from auto_tool_agent.library.archive import Archive
from auto_tool_agent.models.choice import Choice, choose_model
from auto_tool_agent.models.local import pending_download
from auto_tool_agent.models.opening import open_model
from auto_tool_agent.replay.solution import Solution

_FAILURE_CHARACTERS = 400


def ask_model(workshop: Workshop, advice: str, replay_failure: str, report: Report) -> Solution:
    request, emit = workshop.request, workshop.emit
    choice = _choose_model(workshop)
    workshop.jail.prepare(aws="boto3" in advice)
    _mention_archive(workshop)
    failure = (
        replay_failure and f"Earlier code for this request now fails:\n{clip(replay_failure, _FAILURE_CHARACTERS)}"
    )
    tools = prompts.tool_list(
        workshop.sandbox.search(request, prompts.TOOLS_SHOWN), prompts.FACTS_CHARACTERS - len(failure)
    )
    with open_model(choice, workshop.environment, emit) as model:
        workshop.jail.wait_until_ready()
        report.model = model.name
        emit(ModelChosen(model.name, choice.endpoint))
        system = prompts.system_message(advice + _rules_of_the_run(workshop), model.embedded)
        conversation = Conversation(system, "\n\n".join(filter(None, [tools, failure])), request, model.context_tokens)
        workbench = Workbench(workshop, model.name)
        review, budget = Review(workshop, workbench), Budget(workshop.settings, report, workshop.deadline)
        try:
            step = solve(conversation, model, workbench, review, budget, emit)
        finally:
            report.model_requests = model.requests
    assert step.answer
    return Solution(step.answer, workbench.turns, is_prose=not step.cell, shown_first=replay_failure)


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
