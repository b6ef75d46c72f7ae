"""Which parts of the AWS scope a recipe's code depends on."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from auto_tool_agent.core.environment import Environment
from auto_tool_agent.core.options import Options
from auto_tool_agent.intent.reading import Intent

_OPTIONS = ("profile", "region", "org_role", "skip_region", "skip_account")
_USES_AWS = re.compile(r"\b(boto3|botocore|read_aws|SCOPES)\b|s3://")
_USES_THE_FIRST = re.compile(
    r"\bboto3\b(?!\s*$)|\bbotocore\.(?!exceptions)|(?<!\bin )(?<!import )(?<!, )\bSCOPES\b|SCOPES\[|s3://", re.M
)


class AwsRecipeScope:
    def __init__(self, variables: tuple[str, ...]) -> None:
        """`variables` are the starts of the names that choose a scope."""
        self._variables = variables

    def given(self, options: Options, environment: Environment) -> dict[str, Any]:
        given = {name: getattr(options, name) for name in _OPTIONS if getattr(options, name)}
        variables = {name: value for name, value in environment.values.items() if name.startswith(self._variables)}
        return {name: value if isinstance(value, str) else list(value) for name, value in given.items()} | variables

    def applied(
        self, scope: Mapping[str, Any], options: Options, environment: Environment
    ) -> tuple[Options, Environment]:
        def others(values: Mapping[str, str]) -> dict[str, str]:
            return {name: value for name, value in values.items() if not name.startswith(self._variables)}

        variables = {name: value for name, value in scope.items() if name.startswith(self._variables)}
        return replace(options, **{name: scope.get(name, getattr(Options, name)) for name in _OPTIONS}), replace(
            environment,
            process=others(environment.process) | variables,
            working_file=others(environment.working_file),
            data_file=others(environment.data_file),
        )

    def is_used_by(self, code: str) -> bool:
        return bool(_USES_AWS.search(code))

    def as_used_by(self, code: str, scope: Mapping[str, Any]) -> dict[str, object]:
        """The first profile and the first region are those of boto3's default client."""
        ordered = ("profile", "region") if _USES_THE_FIRST.search(code) else ()
        return {
            name: one if isinstance(one, str) else (set(one), name in ordered and one[0])
            for name, one in scope.items()
            if name in _OPTIONS or name.startswith(self._variables)
        }

    def as_options(self, scope: Mapping[str, Any], intent: Intent, environment: Environment) -> dict[str, Any]:
        """Cron has none of a shell's variables, and must not read another account for that."""
        has_keys = "AWS_ACCESS_KEY_ID" in environment.values  # they come before AWS_PROFILE
        profile = not has_keys and (scope.get("AWS_PROFILE") or scope.get("AWS_DEFAULT_PROFILE"))
        region = not intent.regions and (scope.get("AWS_REGION") or scope.get("AWS_DEFAULT_REGION"))
        implied = {name: [value] for name, value in {"profile": profile, "region": region}.items() if value}
        return implied | {name: scope[name] for name in _OPTIONS if name in scope}
