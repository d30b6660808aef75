"""What a chapter is written with: text, tables, findings, claims and plots."""

from ..lab import (
    MISSING,
    Estimate,
    Results,
    Sections,
    Table,
    bootstrap_over_examples,
    counted,
    difference,
    each_seed,
    escape_markdown,
    image,
    interval,
    label,
    number,
    percent,
    percent_interval,
    published_models,
)
from . import plots
from .chapter import audit_tables, other_runs
from .curves import training_curves
from .diagram import Diagram, Kind, arrow, box, note
from .highlights import PASS_MARK, Summary, Trial, passes, trial_table
from .prose import Finding, Headlines, Text, claim
from .scoreboard import Claim, Scoreboard, share

__all__ = [
    "MISSING",
    "PASS_MARK",
    "Claim",
    "Diagram",
    "Estimate",
    "Finding",
    "Headlines",
    "Kind",
    "Results",
    "Scoreboard",
    "Sections",
    "Summary",
    "Table",
    "Text",
    "Trial",
    "arrow",
    "audit_tables",
    "bootstrap_over_examples",
    "box",
    "claim",
    "counted",
    "difference",
    "each_seed",
    "escape_markdown",
    "image",
    "interval",
    "label",
    "note",
    "number",
    "other_runs",
    "passes",
    "percent",
    "percent_interval",
    "plots",
    "published_models",
    "share",
    "training_curves",
    "trial_table",
]
