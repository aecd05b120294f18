"""How states are drawn. The glyph says what the colour says."""

from typing import NamedTuple

from conformance.model.grade import Grade
from conformance.model.launch import Evidence
from conformance.model.screening import SCREENED


class Look(NamedTuple):
    group: str
    """Its part of the legend."""
    name: str
    glyph: str
    tone: str
    """A class of base.css."""
    urgent: bool = False


SEALS = (
    Look("verdict", "good", "✓", "good"),
    Look("verdict", "bad", "✕", "bad"),
    Look("verdict", "unsure", "?", "unsure"),
)
"""The look of a verdict, by its exit status."""

GRADES = {
    grade: Look("grade", grade, glyph, tone)
    for grade, glyph, tone in (
        (Grade.WRONG_CODE, "≠", "bad"),
        (Grade.CRASH, "↯", "failing"),
        (Grade.WRONG_ACCEPTANCE, "+", "warn"),
        (Grade.WRONG_REFUSAL, "−", "warn"),  # noqa: RUF001
        (Grade.POOR_DIAGNOSTIC, "i", "info"),
        (Grade.MISUSE, "△", "info"),
    )
}

EVIDENCE: dict[str, Look] = {
    Evidence.LAUNCHED: Look("values", "launched", "●", "info"),
    Evidence.RECORDED: Look("values", "recorded", "◐", "info"),
    Evidence.EMULATED: Look("values", "emulated", "◍", "info"),
    SCREENED: Look("values", SCREENED, "◇", "info"),
    Evidence.UNCHECKED: Look("values", "unchecked", "◌", "none"),
}
