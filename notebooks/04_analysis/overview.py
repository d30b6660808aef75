# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% tags=["parameters"]
out = ""  # The folder of runs; outputs/local if empty.

# %% [markdown]
# # Can a small recurrent network learn to compute, keep and reuse what it knows?
#
# A recurrent network applies one step again and again. If that step is right, the network can run
# for longer than it was ever trained. If it is only nearly right, the errors add up. This report
# rebuilds published systems, and answers what each left open.
#
# - **Slots** asks whether a step of exact arithmetic can be learned, so that errors never add up.
# - **Mealy** asks whether a looped transformer keeps an answer that it has found, and whether it can
#   stop working on it.
# - **Elastic** asks whether one language model can run any number of loops, and be no worse for it
#   at one.
# - **Recursive** asks how cheaply a pretrained language model can be folded into a loop, and what
#   leaving that loop early really saves.

# %%
import slotlib
from slotlib.lab.prose import Text, escape_markdown
from slotlib.studies import STUDIES

lines = ["Every number here is computed from stored runs."]
for study in STUDIES:
    origins = slotlib.load_results(study, out).provenance()
    for origin, rows in origins.groupby("from") if len(origins) else ():
        lines.append(f"In {study}, from {origin} runs: {escape_markdown(', '.join(rows.section))}.")
        if len(failed := rows[rows.checks != "passed"]):
            lines.append(f"**Failed checks in: {escape_markdown(', '.join(failed.section))}.**")
Text(" ".join(lines))
