"""Puts the parts together for one request."""

import time
from contextlib import ExitStack, closing
from dataclasses import dataclass

from auto_tool_agent.agent import prompts
from auto_tool_agent.agent.budget import Budget
from auto_tool_agent.agent.conversation import Conversation
from auto_tool_agent.agent.loop import solve
from auto_tool_agent.agent.review import Review
from auto_tool_agent.agent.workbench import Workbench
from auto_tool_agent.broker.broker import Broker
from auto_tool_agent.core.answer import Answer
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.events import Emit, Event, ModelChosen, ToolSaved, ToolUsed, Warned
from auto_tool_agent.core.grants import AskPerson, Grants
from auto_tool_agent.core.report import Report
from auto_tool_agent.core.settings import Settings
from auto_tool_agent.forge.workshop import Workshop
from auto_tool_agent.library.sandbox import Sandbox
from auto_tool_agent.models.choice import Choice, choose_model
from auto_tool_agent.models.local import pending_download
from auto_tool_agent.models.opening import open_model
from auto_tool_agent.output.made_files import MadeFiles


@dataclass(frozen=True)
class Run:
    """One request. The caller owns the report, and so has it however the run ends."""

    request: str
    settings: Settings
    environment: Environment
    report: Report
    listener: Emit
    ask_person: AskPerson | None = None

    def answer(self) -> Answer:
        settings, report = self.settings, self.report
        deadline = time.monotonic() + settings.deadline
        if settings.confirm and not self.ask_person:
            raise UsageError("--confirm needs a terminal on stdin and stderr. Run it at one, or leave the option out.")
        advice = prompts.read_prompt(settings.system_prompt, settings.data_dir)
        files = MadeFiles(settings.files_dir, settings.working_dir / "outputs" / report.run_id)
        grants = Grants(settings, self.request, self.ask_person)
        broker = Broker(settings, self.environment, grants, self._emit)
        try:
            with ExitStack() as stack:
                sandbox = Sandbox(settings.data_dir)
                stack.enter_context(closing(sandbox.database))
                workshop = Workshop(settings, self.environment, sandbox, broker, files.folder, deadline, self._emit)
                stack.enter_context(closing(workshop))
                answer = self._ask_model(advice, workshop, Budget(settings, report, deadline))
        finally:
            report.aws_scope = broker.ledger.aws_scope()
            report.files = [str(path) for path in files.collect()]
        return files.with_final_paths(answer) if report.files else answer

    def _ask_model(self, advice: str, workshop: Workshop, budget: Budget) -> Answer:
        choice = self._choose_model()
        workshop.forge.adopt_edits()
        workshop.jail.prepare(aws="boto3" in advice)
        tools = prompts.tool_list(workshop.sandbox.search(self.request, prompts.TOOLS_SHOWN))
        if self.settings.imports:
            advice += f"\nImport only: {', '.join(self.settings.imports)}."
        if secrets := workshop.broker.placeholders:
            advice += f"\nFor web requests, os.environ holds: {', '.join(secrets)}."
        with open_model(choice, self.environment, self._emit) as model:
            workshop.jail.wait_until_ready()
            self.report.model = model.name
            self._emit(ModelChosen(model.name, choice.endpoint))
            system = prompts.system_message(advice, model.embedded)
            conversation = Conversation(system, tools, self.request, model.context_tokens)
            review = Review(self.request, self._emit)
            try:
                workbench = Workbench(workshop, self.request, model.name)
                answer = solve(conversation, model, workbench, review, budget, self._emit)
            finally:
                self.report.model_requests = model.requests
        self.report.status = "incomplete" if review.incomplete else "answered"
        return answer

    def _choose_model(self) -> Choice:
        choice = choose_model(self.settings.model, self.environment)
        if choice.is_local and not choice.explicit and (download := pending_download(choice.name)):
            question = f"No model key is set. Download the embedded model, {download}?"
            if not self.ask_person or self.ask_person(question, ["yes", "no"]) != "yes":
                raise UsageError(
                    "No model is set up. Set OPENAI_API_KEY or another provider's key (see .env.example), "
                    f"or add --model local to download {download} and run it here."
                )
        return choice

    def _emit(self, event: Event) -> None:
        match event:
            case Warned(text) if text not in self.report.warnings:
                self.report.warnings.append(text)
            case ToolSaved(name) if name not in self.report.tools_written:
                self.report.tools_written.append(name)
            case ToolUsed(name) if name not in self.report.tools_used:
                self.report.tools_used.append(name)
        self.listener(event)
