"""IFEval's rules as redraft checks, for the prompts whose every rule a text check can express."""

import re

from public_data import rows

from redraft import checks


def _word_count(relation, num_words):
    return checks.words(min=num_words) if relation == "at least" else checks.words(max=num_words - 1)


RULES = {
    "keywords:existence": lambda keywords: checks.contains(*keywords, ignore_case=True),
    "keywords:forbidden_words": lambda forbidden_words: checks.excludes(
        *forbidden_words, ignore_case=True, whole_words=True
    ),
    "length_constraints:number_words": _word_count,
    "punctuation:no_comma": lambda: checks.excludes(","),
    "startend:end_checker": lambda end_phrase: checks.regex(
        "(?i)" + re.escape(end_phrase.strip()).replace("\\ ", " ") + r'"?\s*$'
    ),
    "change_case:english_lowercase": lambda: checks.regex("^[^A-Z]*$"),
    "detectable_format:json_format": lambda: checks.schema(True),
}


def expressible():
    return [row for row in rows("ifeval/input_data.jsonl") if set(row["instruction_id_list"]) <= RULES.keys()]


def checks_for(row):
    return [
        RULES[rule](**{name: value for name, value in arguments.items() if value is not None})
        for rule, arguments in zip(row["instruction_id_list"], row["kwargs"], strict=True)
    ]
