"""The built-in inventories of senses, as the paths of their leaves."""

from collections.abc import Iterable

from crfrank.forest.taxonomy import lineage


def _directed(parent: str, role: str) -> list[str]:
    return [f"{parent}.Arg1-as-{role}", f"{parent}.Arg2-as-{role}"]


def _below(parent: str, *children: str) -> list[str]:
    return [f"{parent}.{child}" for child in children]


# Table 1 of Versley (2011), and the classes that TüBa-D/Z uses for its other connectives.
VERSLEY = (
    "Temporal",
    *_below("Result.situational", "enable", "cause"),
    *_below("Result.rhetorical", "evidence", "speech_act"),
    *_below("Comparison", "parallel", "contrast"),
    *_below("Concession", "contraexpectation", "antithesis"),
    "Condition",
    "NonFactual",
)

PDTB2 = (
    "Temporal.Synchrony",
    *_below("Temporal.Asynchronous", "Precedence", "Succession"),
    *_below("Contingency.Cause", "Reason", "Result"),
    "Contingency.Pragmatic cause.Justification",
    *_below("Contingency.Condition", "Hypothetical", "General", "Unreal present", "Unreal past"),
    *_below("Contingency.Condition", "Factual present", "Factual past"),
    *_below("Contingency.Pragmatic condition", "Relevance", "Implicit assertion"),
    *_below("Comparison.Contrast", "Juxtaposition", "Opposition"),
    *_below("Comparison.Concession", "Expectation", "Contra-expectation"),
    *_below("Comparison", "Pragmatic contrast", "Pragmatic concession"),
    *_below("Expansion", "Conjunction", "Instantiation", "Exception", "List"),
    *_below("Expansion.Restatement", "Specification", "Equivalence", "Generalization"),
    *_below("Expansion.Alternative", "Conjunctive", "Disjunctive", "Chosen alternative"),
)

PDTB3 = (
    "Temporal.Synchronous",
    *_below("Temporal.Asynchronous", "Precedence", "Succession"),
    *_below("Contingency.Cause", "Reason", "Result", "NegResult"),
    *_below("Contingency.Cause+Belief", "Reason+Belief", "Result+Belief"),
    *_below("Contingency.Cause+SpeechAct", "Reason+SpeechAct", "Result+SpeechAct"),
    *_directed("Contingency.Condition", "cond"),
    "Contingency.Condition+SpeechAct",
    *_directed("Contingency.Negative-condition", "negCond"),
    "Contingency.Negative-condition+SpeechAct",
    *_directed("Contingency.Purpose", "goal"),
    *_directed("Comparison.Concession", "denier"),
    "Comparison.Concession+SpeechAct.Arg2-as-denier+SpeechAct",
    *_below("Comparison", "Contrast", "Similarity"),
    *_below("Expansion", "Conjunction", "Disjunction", "Equivalence"),
    *_directed("Expansion.Exception", "except"),
    *_directed("Expansion.Instantiation", "instance"),
    *_directed("Expansion.Level-of-detail", "detail"),
    *_directed("Expansion.Manner", "manner"),
    *_directed("Expansion.Substitution", "subst"),
)

# How the senses of "although", "if", "when" and the like end. Their clause may stand first.
SUBORDINATING = (
    *("Arg1-as-denier", "Arg2-as-cond", "Arg2-as-negCond", "Arg2-as-goal"),
    *("Succession", "Synchronous"),
)
# How those of "therefore", "however" and "instead" end. They refer to what has been said.
LOOKING_BACK = ("Result", "Arg2-as-denier", "Arg1-as-cond", "Arg1-as-negCond", "Arg2-as-subst")

TAXONOMIES = {"pdtb3": PDTB3, "pdtb2": PDTB2, "versley": VERSLEY}

# The senses that PDTB-3 renamed or merged, so that a lexicon of PDTB-2 can serve a newer corpus.
PDTB2_IN_PDTB3 = {
    "Temporal.Synchrony": "Temporal.Synchronous",
    "Contingency.Pragmatic cause.Justification": "Contingency.Cause.Reason",
    **{s: "Contingency.Condition" for s in PDTB2 if "condition." in s.lower()},
    "Comparison.Concession.Expectation": "Comparison.Concession.Arg1-as-denier",
    "Comparison.Concession.Contra-expectation": "Comparison.Concession.Arg2-as-denier",
    "Expansion.List": "Expansion.Conjunction",
    "Expansion.Restatement": "Expansion.Level-of-detail",
    "Expansion.Restatement.Specification": "Expansion.Level-of-detail.Arg2-as-detail",
    "Expansion.Restatement.Generalization": "Expansion.Level-of-detail.Arg1-as-detail",
    "Expansion.Restatement.Equivalence": "Expansion.Equivalence",
    **dict.fromkeys(
        ["Expansion.Alternative", *_below("Expansion.Alternative", "Conjunctive", "Disjunctive")],
        "Expansion.Disjunction",
    ),
    "Expansion.Alternative.Chosen alternative": "Expansion.Substitution",
}


def prefixes(sense: str) -> list[str]:
    """The sense cut to one step, to two, and so on up to the whole of it."""
    steps = sense.split(".")
    return list(map(".".join, lineage(tuple(steps))))


def nodes(taxonomy: tuple[str, ...]) -> list[str]:
    """Every leaf and inner node, parents first."""
    return list(dict.fromkeys(node for leaf in taxonomy for node in prefixes(leaf)))


def taxonomy_of(sense_sets: Iterable[Iterable[str]]) -> tuple[str, ...]:
    """The senses that occur, and all nodes above them."""
    return tuple(sorted(nodes(tuple({sense for senses in sense_sets for sense in senses}))))
