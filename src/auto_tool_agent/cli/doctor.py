"""`auto_tool_agent doctor`: what a run would use here, and the remedy for each lack."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from botocore.config import Config
from botocore.exceptions import BotoCoreError
from botocore.parsers import ResponseParserError

from auto_tool_agent.broker.aws_options import check_aws_options
from auto_tool_agent.broker.aws_sessions import Sessions
from auto_tool_agent.cli.options import JAILS, Parser, add_data_dir
from auto_tool_agent.cli.running import load_environment, settings_from
from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.errors import UsageError
from auto_tool_agent.core.settings import Settings
from auto_tool_agent.guest.wire import CallFailed
from auto_tool_agent.jail import backends
from auto_tool_agent.jail.launch import search_path
from auto_tool_agent.jail.toolchains import languages_of
from auto_tool_agent.models.choice import choose_model
from auto_tool_agent.models.local import pending_download
from auto_tool_agent.output.cells import harmless

_IMPATIENT = Config(retries={"total_max_attempts": 1}, connect_timeout=3, read_timeout=5)


@dataclass(frozen=True)
class Finding:
    subject: str
    is_good: bool
    text: str


def build_parser() -> Parser:
    parser = Parser(
        prog="auto_tool_agent doctor",
        description="Shows the jail, the model, the AWS identity and the compilers that a run would use.",
        epilog="exit status: 0, or 2 if written code cannot be run",
    )
    add_data_dir(parser)
    parser.add_argument("--jail", choices=JAILS, help="the back end to check")
    parser.add_argument("--model", metavar="PROVIDER/NAME", help="the model to check; default: as set up, or by key")
    parser.add_argument(
        "--profile", action="append", metavar="NAME|all", help="an AWS profile to check; may be repeated"
    )
    return parser


def main(arguments: list[str]) -> int:
    settings = settings_from(build_parser().parse_args(arguments))
    environment = load_environment(settings)
    status = 0
    for finding in _examine(settings, environment):
        print(harmless(f"{'ok' if finding.is_good else 'lack':6}{finding.subject:12}{finding.text}"), flush=True)
        if finding.subject == "jail" and not finding.is_good:
            status = 2
    return status


def _examine(settings: Settings, environment: Environment) -> Iterator[Finding]:
    yield from _jail(settings, environment)
    yield _model(settings, environment)
    yield from _aws(settings, environment)
    yield from _compilers(settings.data_dir)


def _jail(settings: Settings, environment: Environment) -> Iterator[Finding]:
    try:
        backend = backends.choose_backend(settings.jail, environment)
    except UsageError as error:
        yield Finding("jail", False, str(error))
        return
    if (settings.jail or environment.get("AUTO_TOOL_AGENT_JAIL") or "auto") == "auto":
        yield Finding("jail", True, f"{backend}, the first back end that works here")
    else:
        yield Finding("jail", True, f"{backend}, as {'--jail' if settings.jail else 'AUTO_TOOL_AGENT_JAIL'} asks")
    if backend == "none":
        yield Finding("confinement", False, "Written code has all the rights of your user. Use --jail auto.")
    for name, fault in backends.faults().items():
        if name != backend:
            yield Finding(name, fault is None, f"not usable: {fault}" if fault else "works too")


def _model(settings: Settings, environment: Environment) -> Finding:
    remedy = "Set OPENAI_API_KEY or another provider's key (auto_tool_agent setup stores one)"
    try:
        choice = choose_model(settings.model, environment)
        download = pending_download(choice.name) if choice.is_local else None
    except UsageError as error:
        return Finding("model", False, str(error))
    if download:
        return Finding("model", False, f"{remedy}, or add --model {choice.name} to a request to download {download}.")
    where = f" at {choice.endpoint}" if choice.endpoint else ""
    return Finding("model", True, f"{choice.name}{where} (set up; not called)")


def _aws(settings: Settings, environment: Environment) -> Iterator[Finding]:
    sessions = Sessions(settings, environment, _IMPATIENT)
    try:
        check_aws_options(settings)
        scopes = sessions.scope["scopes"]
    except (UsageError, CallFailed) as error:
        yield Finding("AWS", False, str(error))
        return
    for profile, region in scopes:
        whose = f"profile {profile}: " if settings.profile else ""
        try:
            identity = sessions.identity(profile)
            yield Finding("AWS", True, f"{whose}{identity['Arn']}, account {identity['Account']}, in {region}")
        except CallFailed as failure:
            remedy = " Check the network, the proxy and AWS_ENDPOINT_URL." if failure.kind == "connection" else ""
            yield Finding("AWS", False, f"{whose}{str(failure).rstrip('.')}.{remedy}")
        except (BotoCoreError, ResponseParserError, KeyError, ValueError):
            yield Finding(
                "AWS", False, f"{whose}STS gave no identity. Check AWS_ENDPOINT_URL and the region, {region}."
            )


def _compilers(data_dir: Path) -> Iterator[Finding]:
    try:
        languages = languages_of(data_dir)
    except UsageError as error:
        yield Finding("languages", False, str(error))
        return
    for name, language in languages.items():
        program = language.find_program(search_path())
        yield Finding(name, bool(program), str(program or language.lack))
