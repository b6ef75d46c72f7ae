"""The one loop: ask the model, run its cell, show it what happened, until there is an answer."""

from dataclasses import replace

from auto_tool_agent.agent.conversation import Conversation, Reviewer, Step
from auto_tool_agent.agent.executor import CodeExecutor
from auto_tool_agent.agent.model_pool import Budget
from auto_tool_agent.core.errors import GaveUp
from auto_tool_agent.core.events import Emit, Notice, StepFinished, StepStarted
from auto_tool_agent.models.base import ContextOverflow, Model, Reply


def solve(
    conversation: Conversation, model: Model, executor: CodeExecutor, review: Reviewer, budget: Budget, emit: Emit
) -> Step:
    """Gives the step that holds the answer."""
    try:
        while True:
            number = budget.start_step(conversation.last_error)
            emit(StepStarted(number))
            conversation.functions = executor.functions()
            reply = _ask(model, conversation, budget, emit)
            step = review.judge(executor.take_step(reply))
            emit(StepFinished(number, step.reply, step.cell, step.shown, step.error is not None, step.sent_back))
            if step.answer:
                return step
            if step.gave_up:
                break
            review.stop_if_stuck()
            if step.ends_iteration:
                budget.end_iteration()
            conversation.add(step, executor.news())
    except GaveUp:
        if held := review.last_resort():
            return held
        raise
    raise GaveUp(step.error)  # the model has disowned any answer that was held back


def _ask(model: Model, conversation: Conversation, budget: Budget, emit: Emit) -> Reply:
    while True:
        try:
            reply = model.reply(
                conversation.messages(),
                emit=emit,
                seconds=budget.spending.seconds_left,
                max_tokens=budget.spending.reply_tokens,
                temperature=conversation.temperature,
                grammar=conversation.grammar,
                functions=conversation.functions,
            )
        except ContextOverflow:
            conversation.shrink()
            emit(Notice("The model's context is full. Asking again with less."))
        else:
            budget.spending.charge(reply)
            if (text := conversation.read(reply)) is not None:
                return replace(reply, text=text)
