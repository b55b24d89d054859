"""Results and comparisons for the pages to show."""

from dataclasses import replace

from redraft import Loop, checks
from redraft.testing import ScriptedModel, approve, reject

HOSTILE = (
    '</script><script>window.ran = 1</script><!--<script><img src="pixel.png" onerror="window.ran = 1">'
    "</style></div></details></title><b id=leak>{{ 7 * 7 }} &amp; $x$ " + "long" * 60
)


def incident():
    first = "Sorry for the trouble. Checkout was down on Tuesday because a certificate expired. It works again."
    second = "Checkout was down for 42 minutes on Tuesday because a certificate expired. Obviously it works again."
    third = "Checkout was down for 42 minutes on Tuesday because a certificate expired. It works again."
    fourth = third.replace("It works again.", "Mia will automate renewal by Friday.")
    model = ScriptedModel(
        first,
        second,
        third,
        reject("No next step is named.", fix="Say who does what."),
        fourth,
        approve(),
        price=(3, 15),
    )
    every = [checks.contains("42 minutes"), checks.excludes("Obviously"), checks.words(max=30), "Names a next step"]
    loop = Loop(model, every, strategy="revise", max_attempts=5)
    result = loop.run("Write the summary of Tuesday's incident for the status page.", run_id="incident")
    return replace(
        result, lessons=("Give the length of an outage in minutes.",), learned="End with an owner and a date."
    )


def hostile(run_id=HOSTILE[:60]):
    """Markup in every field that a page shows."""

    def check(draft):
        return [HOSTILE + draft[-1]]

    check.__name__ = HOSTILE
    model = ScriptedModel(HOSTILE, HOSTILE + " 1", HOSTILE, HOSTILE + " 2")
    result = Loop(model, check, strategy="reflexion", max_attempts=2, planning=True).run(HOSTILE, run_id=run_id)
    first, second = result.attempts
    extras = {"lessons": (HOSTILE,), "learned": HOSTILE, "warnings": (HOSTILE,)}
    return replace(result, attempts=(first, replace(second, base=1)), **extras)


def batch(size):
    """Every fourth run fails, with markup in it."""
    good, bad = incident(), hostile()
    return [
        replace(bad if row % 4 == 0 else good, run_id=f"b/{row}", task=f"Write a summary of the ticket number {row}.")
        for row in range(1, size + 1)
    ]


def comparison(price=2e-6, tasks=100):
    curves = {
        "single": [(52, 40_000)],
        "revise": [(52, 40_000), (63, 75_000), (66, 101_000), (67, 126_000)],
        "resample": [(52, 40_000), (58, 59_000), (61, 76_000), (63, 91_000)],
        "reflexion": [(52, 40_000), (62, 99_000), (68, 147_000), (71, 188_000)],
        "adaptive": [(52, 40_000), (64, 74_000), (73, 96_000), (74, 113_000)],
    }

    def at(attempts, solved, tokens):
        interval = [solved / 100 - 0.09, solved / 100 + 0.09]
        cost = None if price is None else tokens * price
        return {"attempts": attempts, "solved": solved, "interval": interval, "tokens": tokens, "cost": cost}

    def versus(lead):
        return {
            "difference": lead / 100,
            "interval": [lead / 100 - 0.07, lead / 100 + 0.07],
            "gained": 9,
            "lost": 2,
            "p": 0.03,
        }

    def figures(name, curve):
        last = at(len(curve), *curve[-1])
        spent = {"calls": last["tokens"] // 400, "tokens": last["tokens"], "cost": last["cost"], "seconds": 300.5}
        return {
            "tasks": tasks,
            "solved": last["solved"],
            "rate": last["solved"] / 100,
            "interval": last["interval"],
            "errors": 0,
            "wrong_to_right": last["solved"] - 52,
            "right_to_wrong": 0,
            "false_passes": 3,
            **spent,
            "per_solved": {key: amount and amount / last["solved"] for key, amount in spent.items()},
            "versus": {b: versus(last["solved"] - curves[b][-1][0]) for b in ("single", "resample") if b != name},
            "by_attempts": [at(limit, *point) for limit, point in enumerate(curve, 1)],
            "solved_at_equal_tokens": last["solved"] - 0.5,
        }

    return {
        "id": "c1",
        "tasks": tasks,
        "rows": tasks + 2,
        "errors": 2,
        "scored_by": "holdout",
        "recommended": "adaptive",
        "recommended_attempts": 3,
        "tasks_needed": None,
        "recommendation": "Use adaptive, with --max-attempts 3. It solved 74 of 100 tasks where one draft solved 52.",
        "notes": ["2 of 102 rows met an error and are left out."],
        "strategies": {name: figures(name, curve) for name, curve in curves.items()},
        "equal_tokens": 91_000,
    }
