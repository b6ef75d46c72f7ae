"""What a request says about rows that follow each other: a change, a neighbour or a running total.

Each test looks for one kind of word. Which of them add up to a comparison of rows depends on the table too.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from auto_tool_agent.intent.questions import has_form, says

_FALL = "fall|fell|drop|decreas|declin|los[est]|shr[aiu]nk|descent|melt|disappear|dip\\b"
_LESS = "lower|fewer|less(?<!or less)|cheaper|smaller|lighter|shorter|colder|cooler|below|down"
_RISE = r"ris|rose|gain|increas|gr[eo]w|climb|ascent|(?<!-)(?<!\bend )(?<!set )(?<!fill )(?<!pick )(?<!top )up\b(?! to)"
_A_CHANGE = (
    r"\b((?:in|de)creas\w+|gr[eo]w(?:s|th)?|rises?|risen|rose|falls?|fallen|fell|gain(?:s|ed)?|drop(?:s|ped)?(?! out)"
    r"|chang(?:e|es|ed)|jump(?:s|ed)?|leap[st]?|improv\w+|shr[aiu]nk|declin\w+|climb(?:s|ed)|swings?|switch(?:ed)"
    r"|(?:go|goes|went|gone) (?:up|down))\b"
)
_A_PERIOD = r"(day|week|month|quarter|year|season|time)"
_ANOTHER_ROW = (
    r"\b(previous|prior(?! to)|preceding|predecessor|successor|subsequent|consecutive|successive|adjacent|last time"
    r"|(the|its|their|his|her) (next|following)(?! \d|:| for\b| \w+s\b)|(one|that|which) (after|follow\w+)|qoq|yoy)\b"
    r"|\b(than|as|since|from|on) (\w+ ){0,3}(its|their|his|her|the|my|our) (own )?last (?!\d|two)"
    r"|(?<!\bor )(?<!\band )\b(before|earlier|above)(?= ?($|[,.?;)]|(it|that|them|in|for|and|by)\b))"
)
_A_COMPARISON = (
    r"\b(than|same|differ\w*|compar\w+|versus|vs|beat\w*|unchanged|repeat\w*|(up|down) (on|by|from)|moved?)\b"
)
_A_SPAN = (
    r"\b(days|hours|minutes|seconds|weeks|gaps?|intervals?|wait\w*|how long|apart|time between|lull|(long|short)est)\b"
)
_AFTER, _BEFORE = "after|behind|following|below|next", "before|ahead of|preceding|above|previous|prior to"


@dataclass(frozen=True)
class SequenceWords:
    text: str

    @property
    def says_a_change(self) -> bool:
        """Outright, or by a word for another row beside one that compares."""
        return (
            has_form(self.text, "row before")
            or self._goes_on_from_the_last
            or any(
                re.search(_ANOTHER_ROW, one) and re.search(f"{_A_COMPARISON}|{_A_CHANGE}|{_A_SPAN}", one)
                for one in self._sentences
            )
        )

    @property
    def measures_a_change(self) -> bool:
        """As "how often did it fall" and "the worst drop" do, and "it fell below 5" does not."""
        asks = r"\b(how (many|often)|count|each|every|most|worst|\w{3,}est|by (over|more|at least|\W?\d))"
        change = rf"{_A_CHANGE}(?! (above|below|under|to|on|in(to)? the|within|between)\b)"
        return any(re.search(change, one) and re.search(asks, one) for one in self._sentences)

    @property
    def may_compare_rows(self) -> bool:
        return self.says_a_change or bool(self.words_of_change) or self.speaks_of_a_counter

    @cached_property
    def words_of_change(self) -> list[str]:
        """They speak of another row, unless the table has them as a column or a value."""
        others = rf"\b(next(?! to| {_A_PERIOD})|prior(?! to)|predecessor|successor)\b"
        return [found[1] for pattern in (_A_CHANGE, others) for found in re.finditer(pattern, self.text.lower())]

    @property
    def is_about_a_fall(self) -> bool:
        """Not if it speaks of a rise too, other than one to leave out."""
        falls = rf"\b({_FALL})|\d\S* (\w+ ){{0,2}}({_LESS})\b|\b({_LESS}) by\b"
        return bool(re.search(falls, self._wanted)) and not (self.is_about_a_rise or self.wants_signs)

    @property
    def goes_one_way(self) -> bool:
        """Whether a total of changes is that of the rises alone, or of the falls alone."""
        return (self.is_about_a_fall or self.is_about_a_rise) and not re.search(r"\b(net|overall)\b", self._lower)

    def goes_from(self, value: str, other: str) -> bool:
        pattern = rf"\bfrom \W?{re.escape(value)}\b.{{0,40}}\bto \W?{re.escape(other)}\b"
        return bool(re.search(pattern, self.text, re.I))

    def compares_texts_of(self, stems: list[str]) -> bool:
        """As "the same keyholder" and "the owner was different" do."""
        word = f"({'|'.join(map(re.escape, stems))})"
        return bool(
            re.search(rf"\b(same|different|new) (\w+ )?{word}|\b{word}\w* (\w+ ){{0,2}}(same|diff)", self._lower)
        )

    @property
    def wants_the_row_after(self) -> bool:
        return has_form(self.text, "just after") or not (has_form(self.text, "just before") or self._says_before)

    @cached_property
    def _lower(self) -> str:
        return self.text.lower()

    @cached_property
    def _wanted(self) -> str:
        return re.sub(
            r"\b(ignor\w+|not counting|leav\w+ out|skip\w*) (the |any )?\w+|\b(add\w*|tot|sum) up\b", "", self._lower
        )

    @property
    def is_about_a_rise(self) -> bool:
        return bool(re.search(rf"\b({_RISE})", self._wanted))

    @cached_property
    def _sentences(self) -> list[str]:
        return re.split(r"[.?!] ", self._lower)

    _says_before = says(rf"\b({_BEFORE})\b")
    _goes_on_from_the_last = says(
        rf"\b(since|from) (the|its|their) last (?!\d|{_A_PERIOD})|\bbetween two \w+ in a row"
        r"|\b(days|hours|minutes) after (the|its|their) (same|last|one|\w+ (ahead|in front))\b"
    )
    points_from_a_row = says(rf"\b({_AFTER}|{_BEFORE})\b")
    wants_one_row = says(
        rf"\b((just|right|straight|directly|immediately|comes?|came) ({_AFTER}|{_BEFORE})|next|previous)\b(?! ?[?.])"
    )
    asks_how_it_differs = says(rf"{_A_CHANGE}|{_A_COMPARISON}|\bhow (much|many|long|far)\b")
    wants_a_running_total = says(
        r"\b(show|give|list|want|add|compute|calculate|work out|with)( me)? (an?|the) (running|cumulative) \w"
        r"|\b(took|takes?|push\w*|tipp?\w*|carried|brought) (us|it|them|the (\w+ )?total) (past|over|above|beyond|to)\b"
        r"|\b(running|cumulative|adding( \w+)? up)\b.*\b(first|when)\b.*\b(pass|reach|exceed|cross|hit|top|past|over)"
        r"|\b(running|cumulative) \w+ .*\b(pass|reach|exceed|cross|hit)(e?s|ed)? \W?\d"
    )
    speaks_of_a_counter = says(
        r"\b(cumulative|running(?= (total|count|score|sum|balance|tally|clock))|lifetime|odometer|never reset"
        r"|(counts?|counting|ticks?|goes) up|to date|ytd|counter|meter\b)"
    )
    speaks_of_gaps_between = says(rf"^(?=.*{_A_SPAN}).*\bbetween (?!them\b|us\b|\W?\d|(?-i:[A-Z]))")
    pairs_two_things = says(r"\bbetween (?!one\b|an?\b|each\b|two\b)(\w+ ){1,3}and (?!(the|its) (next|one|previous))")
    is_about_time_apart = says(_A_SPAN)
    wants_signs = says(r"\b(negative|minus)\b")
    ignores_the_sign = says(
        r"\b(absolute|either (way|direction)|up or down|swing|(ignoring|regardless of) (the )?(dir|sign))"
    )
    wants_it_the_same = says(r"\b(same|unchanged|repeat\w*)\b")
    has_a_direction = says(
        rf"\b(than|{_RISE}|{_FALL}|(?<!-)(?<!written )(?<!broken )down\b"
        r"|beat|improv|same|unchanged|exceed|above|below|(bett|wors)e|(get|got) \w+er\b)"
        r"|\b(often|times)\b.*\b(chang|differ|move)"
    )
    asks_how_far = says(r"\b(how (much|far|big|long)|by how|total)\b|\b(by|than|over|least) \W?\d|\d\S* (\w+ )?or more")
