"""Finds words that a Kubernetes engineer would not say or search for."""

import re

_DETERMINER = "(?:an?|the|its|each|every|one|any|no|next|last|latest|first|per)"
PRIVATE_WORDS = re.compile(
    # A word that is part of a path, a flag, an identifier or a placeholder is not prose.
    r"(?<![\w./$={-])(?:"
    r"mend(?:s|ed|ing)?|ticks?|intents?|(?:as|not|no longer) intended|rights|lacks a right"
    r"|steer(?:s|ed|ing)?|forges?|folders?|claims|(?:our|its|the) marks"
    rf"|{_DETERMINER}\s+(?:pass|look|claim)|(?:pass|passes)\s+(?:over|failed|crashed)"
    r"|looks?\s+for\s+(?:a\s+)?(?:new\s+)?commits?"
    r")(?![\w/=}-]|\.\w)",
    re.IGNORECASE,
)
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def private_words(text: str) -> list[str]:
    """Those in the prose of `text`. What stands in backticks is code."""
    return PRIVATE_WORDS.findall(_CODE.sub("`", text))
