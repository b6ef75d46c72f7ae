"""Whether a request asks for a tool to be mended, as against using one or having one do something new."""

import re

_VERB = r"(?:fix|mend|repair|correct|debug|patch)"
_ASKED = rf"(?<!n't )(?<!not )(?<!never )(?<!no need to )(?<!the )(?<!is )(?<!it )\b{_VERB}"
_TOOL = r"(?:(?:the|this|that|my|our|your) )?(?:\w+ )?(?:tool|function)s?"
_FAULT = r"(?:(?:the|a|an|this|that) )?(?:[\w-]+ ){0,3}?(?:bug|error|fault|mistake|crash|problem|issue|logic|code)s?"
_USED = r"\b(?:use|using|with|via|run|running|call|calling)(?: the)?(?: tool)? "


def asks_to_mend(request: str, tool: str) -> bool:
    """As in "fix public_buckets", or "public_buckets misses one; fix the tool"."""
    text = " ".join(re.sub(r"[`\"]|\(\)", "", request.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")).split())
    name = rf"'?(?<![\w.-])(?:sandbox[./])?{re.escape(tool)}(?:\.py)?(?![\w/-]|\.\w)"

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, text, re.I))

    text = re.sub(r"\bcorrect(?=[.!?,;]|$)", "right", text)  # there it is no verb
    if not says(name):
        return False
    by_name = (
        rf"{_ASKED}:? (?:{_FAULT} (?:in|of|with) )?(?:{_TOOL} (?:called |named )?|(?:the|my|our) )?"
        rf"(?:\w+_\w+(?:, | and |, and ))*{name}"
    )
    passive = rf"{name}'? (?:tool )?(?:needs?|should|must|has to) (?:to )?(?:be |an? )?{_VERB}(?:ed|ing)?\b"
    if says(by_name) or says(passive) or says(rf"{_ASKED} {_TOOL}\b(?! (?:called |named )?\w+_\w)"):
        return True
    # Where the tool is only the means, "it" is something in the data.
    is_the_means = says(rf"{_USED}{name}'? (?:to|on|for|and)\b") or says(rf"\b(?:using|with|via) {name}")
    return not is_the_means and says(
        rf"{_ASKED}(?: (?:it|its \w+|{_FAULT})\b|(?: this| that)?(?: please)?(?:[.!?,;:]|$| so\b))"
    )
