"""Reads the grammars that the small strategy writes for queries. They have no recursion, so each is a pattern."""

import json
import re

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[a-z]\w*|\{\d,\d\}|\S')


def pattern_of(grammar):
    rules = dict(line.split(" ::= ", 1) for line in grammar.splitlines())

    def part(token):
        if token.startswith('"'):
            return f"(?:{re.escape(json.loads(token))})"
        return whole(token) if token[0].isalpha() else "(?:" if token == "(" else token

    def whole(name):
        return f"(?:{''.join(map(part, _TOKEN.findall(rules[name])))})"

    return re.compile(whole("root"))
