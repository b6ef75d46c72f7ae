"""What a request's words say: the sources that it names, and the kind of answer that it wants."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from auto_tool_agent.intent.hosts import Host, hosts_named_in
from auto_tool_agent.intent.paths import existing_paths, possible_names, s3_tables
from auto_tool_agent.intent.regions import hints_at_regions, regions_named

if TYPE_CHECKING:
    from auto_tool_agent.intent.form import Shape

_URL = r"https?://[^\s<>\"'`]*[^\s<>\"'`.,;:!?)\]]"
_TEXT_FILE = r"(?<![\w/:.])[\w/-]+\.(?!csv|tsv|xls|json|parquet|com\b|org\b)[a-z]{1,4}\b"
_LANGUAGE = r"(python|c\+\+|cpp|c|java|pascal|php|javascript|node(\.?js)?|go|golang|rust|bash)(?![\w+#])"
_COUNTS = "one|two|three|four|five|six|seven|eight|nine|ten|twelve|fifteen|twenty|thirty|fifty|hundred|few|couple"
_UNITS = r"(second|minute|hour|day|week|month|quarter|year|character|letter|digit|byte|[kmgt]i?b|percent)s?"
_NUMBER = rf"(\d[\d,]*|{_COUNTS})(?![\w%:-]|[.,]\d| {_UNITS}\b)"


def _says(pattern: str, within: str = "request") -> cached_property[bool]:
    """A pattern is compiled only if it is asked for, so that a replay pays for few."""
    return cached_property(lambda intent: bool(re.search(pattern, getattr(intent, within), re.I)))


@dataclass(frozen=True)
class Intent:
    request: str
    own_words: str | None = None
    """The part of it that the user wrote, if that is not all. No other part names a path or a host."""
    own_sources: tuple[str, ...] = ()
    """The paths and addresses that the user gave beside it."""

    # The sources that it names

    def paths(self, working_dir: Path) -> list[Path]:
        """Those that exist now, as absolute paths with their links kept."""
        return existing_paths(self._possible_names, working_dir)

    def hosts(self, working_dir: Path) -> set[Host]:
        """A word that is the name of a file there is no host."""
        return hosts_named_in(" ".join([self._naming, *(one for one in self.own_sources if "://" in one)]), working_dir)

    @cached_property
    def regions(self) -> tuple[str, ...]:
        return regions_named(self.request)

    def hints_at_regions(self, read: Collection[str]) -> bool:
        return hints_at_regions(self.request, read)

    @cached_property
    def spelt_out(self) -> list[str]:
        """What it quotes, and its words that look like names or paths, such as prod-orders or /aws/lambda/."""
        quoted = re.findall(r"""(?<!\w)["'`]([^"'`\n]{1,200})["'`](?!\w)""", self.request)
        names = re.findall(r"(?<![\w:/.-])(?=\S*(?:\d|[/_]))[\w./]*\w[-/_][\w./-]*[\w/]", self.request[:2000])
        return [name for name in dict.fromkeys(quoted + names) if name not in self.regions][:8]

    @cached_property
    def resource_ids(self) -> list[str]:
        return re.findall(r"(?<![\w/.-])[a-z]+-[0-9a-f]{17}(?![\w/-]|\.\w)", self.request)

    @cached_property
    def years(self) -> set[int]:
        return set(map(int, re.findall(r"(?<!\d)20\d\d(?!\d)", self.request)))

    @cached_property
    def urls_to_sample(self) -> list[str]:
        """None if reading an address may be what sets the work off, since that is to happen once."""
        sets_off = r"\b(post|put|patch|delete|send|trigger|submit|webhook|deploy|unsubscribe)\b"
        if re.search(sets_off, re.sub(_URL, "", self.request), re.I):
            return []
        return list(dict.fromkeys(re.findall(_URL, self.request)))

    @cached_property
    def tables_in_s3(self) -> list[str]:
        return s3_tables(self.request)

    @cached_property
    def names_a_text_file(self) -> bool:
        return bool(re.search(_TEXT_FILE, self.request))

    @cached_property
    def asks_only_aws(self) -> bool:
        """Whether it names an AWS service and no file or address, and wants more than what a model knows."""
        if self._names_a_source or self.speaks_of_files or self.wants_writing:
            return False
        from auto_tool_agent.intent.services import services_named
        from auto_tool_agent.intent.words import Words

        return bool(services_named(Words.of(self.request))) and not self.wants_general_knowledge

    @property
    def names_own_things(self) -> bool:
        """Whether it surely cannot be answered from what a model knows."""
        return bool(self.resource_ids) or self._names_an_address or self.speaks_of_own_data

    _names_an_address = _says(r"\w://|\barn:aws")
    names_an_identifier = _says(r"[a-z\d][-_][a-z\d]")
    names_a_port = _says(r"\b(ssh|rdp|ports? \d+)\b")
    names_a_port_field = _says(r"(from|to)_?port|\bexact")
    speaks_of_aws = _says(r"\baws\b")
    speaks_of_files = _says(r"\b(files?|folders?|director(y|ies))\b")
    speaks_of_errors = _says(r"error|exception|fail")
    speaks_of_own_data = _says(r"\b(my|our) (\w+ )?(aws|account|bucket|instance|volume|queue|database|cluster)s?\b")
    refers_back = _says(r"\b(ones?|those|these|them|their|they|its?|same)\b")
    depends_on_today = _says(
        r"\b(today|yesterday|tomorrow|now|ago|recent\w*|current\w*|older|newer|overdue|expir\w+|[my]td|to date"
        r"|(last|past|this|next|previous) (\w+ )?(hour|day|week|month|quarter|year)s?)\b"
    )

    # The kind of answer that it wants

    wants_data = _says(
        r"^\W*(please )?(which|what|who|when|how many|how much|list|show|find|count|total|sum|average|top|the)\b"
        r"|\bper\b|\.(csv|tsv|xlsx|parquet)\b"
    )
    wants_figures = _says(r"\b(how (many|much)|counts?|number of|totals?|sum|average|mean|per|each)\b")
    wants_one_for_each = _says(r"\bfor (each|every)\b")
    wants_what_is_absent = _says(r"\b(no|not|without|never|missing|lack\w*|empty|un\w+ed)\b|n't\b")
    wants_an_explanation = _says(
        r"\b(why|explain|summar\w+|review|diagnose|investigate|analy[sz]e|assess|recommend|suggest|should|wrong"
        r"|cause)\b"
    )
    wants_writing = _says(r"^\W*(please )?(write|draft|generate|create|make|code|explain|translate|how (do|can|to))\b")
    may_want_an_apology = _says(r"apolog|sorry|declin|translat|\b(e-?mail|letter|reply)\b")
    wants_a_program = _says(
        r"\b(write|code|create|implement|make|build|generate|give)( me)? an? ((?!(of|per|by|for|with|and) )\S+ ){0,3}"
        r"(program|script|app|game)\b(?! (list|report|inventory))"
        rf"|^\W*(in|using) {_LANGUAGE},? (please )?(write|code|create|implement|make|build)\b(?! a tool)"
        rf"|^\W*(please )?(write|code|implement)\b(?!.*\btool\b).*\b(in|an?) {_LANGUAGE}"
    )
    wants_files_written = _says(
        r"\b(write|rewrite|create|save|make|generate|edit|fix|append|update|refactor|implement)\b.*?"
        rf"(\b(?<!csv )(?<!json )(?<!excel )(files?|project|module|package|library|readme)\b|{_TEXT_FILE})",
        within="_start",
    )

    @property
    def wants_words(self) -> bool:
        """Whether the answer is a text of the model's own, and not data."""
        return self.wants_writing or self.wants_an_explanation

    @property
    def spread(self) -> str | None:
        """Either "sample" or "population", if it asks for just that kind of standard deviation or variance."""
        kinds = set(re.findall(r"\b(sample|population) (?:standard dev|std|variance)", self.request.lower()))
        return kinds.pop() if len(kinds) == 1 else None

    @cached_property
    def wants_general_knowledge(self) -> bool:
        """As in "What is an S3 bucket?". When in doubt, it does not."""
        if self._names_a_source or self._is_own_or_current:
            return False
        return self._is_conceptual or (self._asks_to_know and not (self._names_data or self.names_an_identifier))

    @cached_property
    def shape(self) -> "Shape | None":
        from auto_tool_agent.intent.form import requested_shape

        return requested_shape(self.request)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        from auto_tool_agent.intent.form import requested_columns

        return requested_columns(self.request)

    # How much of its source must be read

    asks_whether_there = _says(
        r"\b(exists?|existence|is there|broken|dead|reachable|missing|status codes?|404s?)\b", within="_words"
    )

    def is_met_by_a_start(self, is_ordered: bool) -> bool:
        """Whether a listing's first pages will do. For a ranking they do only if the source was asked to sort."""
        return self._wants_so_many and not self._counts_all and (is_ordered or not self.ranks)

    _wants_so_many = _says(
        rf"\b(first|any|top|last|latest|newest|oldest|limit(ed)?( it)?( to)?) {_NUMBER}"
        rf"|(^|[.;:] )(please )?(list|show|give|get|fetch|name)( me)?( just| only)?( the| a)? {_NUMBER}"
        rf"|\b{_NUMBER} (examples?|samples?|most recent|latest|newest|oldest)\b"
        r"|\ba (\w+ )?sample(?![\w./-])|\bfirst page\b",
        within="_words",
    )
    _counts_all = _says(r"\b(how many|in total|in all|total number)\b", within="_words")
    ranks = _says(
        r"(?<![\w./-])(top|bottom|last|most|least|best|worst|(sort|order|rank)(ed)?|alphabetical(ly)?|by"
        r"|(larg|bigg|small|high|low|long|short|new|old|lat|earli|cheap|few|heavi|busi|slow|fast|great|costli)est)"
        r"(?![\w/-]|\.\w)",
        within="_words",
    )
    _names_a_source = _says(r"https?://|(?<!\S)[~.]{0,2}/\w|\w\.[a-z][a-z0-9]{0,6}\b(?<!e\.g)(?<!i\.e)")
    _is_own_or_current = _says(
        r"\b(my|our|mine|(do|have|am|did) (i|we) (have|got|own|us\w+|run\w*|pay\w*|spen\w+)|this|these|here|there"
        r"|today|yesterday|now|current\w*|latest|last|recent\w*|(big|larg|small|old|new)est)\b"
    )
    _asks_to_know = _says(
        r"^\W*(please )?(hi|hello|hey|thanks|say|explain|define|translate|tell me (about|a)|who (are you|is|was|wrote)"
        r"|write (a|an) |what can you|what (is|does|was)|what's|what are (?!the\b)|why (is|are|do|does)"
        r"|how (do|does|can|to|should)|when (is|was|did|should)|where is)"
    )
    _is_conceptual = _says(
        r"\b(what(?: is|'s) an?|difference between|define|what does .* (mean|stand for)(?=\W*$)|how (do|can) i"
        r"|explain (what an?|how .* works?))\b|^\W*(what is|explain) (aws |amazon )?\w+\W*$"
    )
    _names_data = _says(
        r"\b(aws|account|region|bucket|instance|volume|queue|function|table|database|cluster|user|role|group|vpc"
        r"|subnet|log|file|folder|row|bill|cost|size|total|sum|average|mean|median|data|alarm|count|number|status"
        r"|s3|ec2|iam|rds|lambda)s?\b"
    )

    @cached_property
    def _possible_names(self) -> list[str]:
        return [*possible_names(self._naming), *self.own_sources]

    @property
    def _naming(self) -> str:
        return self.request if self.own_words is None else self.own_words

    @cached_property
    def _words(self) -> str:
        """On one line, and without those inside URLs."""
        return " ".join(re.sub(r"\S+://\S+", "URL", self.request).split())

    @property
    def _start(self) -> str:
        return self.request[:2000]
