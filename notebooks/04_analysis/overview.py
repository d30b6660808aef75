# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% tags=["parameters"]
out = ""  # The folder of runs; outputs/local if empty.
studies = []  # Those in the report; all if empty.

# %% [markdown]
# # Can a small recurrent network learn to compute, keep and reuse what it knows?
#
# A recurrent network applies one step again and again. If that step is right, the network can run
# for longer than it was ever trained. If it is only nearly right, the errors add up. This report
# rebuilds five published systems at a size that two CPU cores can train, and answers what each left
# open. [The last chapter](#three-tests-for-every-model) puts all their models to the same tests.
#
# ## In brief

# %%
from IPython.display import display

import slotlib
from slotlib.lab.digest import Scoreboard
from slotlib.lab.prose import Text, escape_markdown
from slotlib.studies import STUDIES, get_digest

stored = {name: slotlib.load_results(name, out) for name in studies or STUDIES}
digests = {name: get_digest(name) for name in stored if stored[name] and get_digest(name)}
for name, digest in digests.items():
    display(digest.summary(stored[name]))

# %% [markdown]
# ## Scoreboard
#
# *Reproduced* means that the effect is there, in the same direction, and not that the figure is the
# same. Except in the slot study, our models are far smaller than the published ones, so a miss does not
# refute a claim. A ± is the 95% t-interval of the mean over seeds.

# %%
Scoreboard({name: digest.claims(stored[name]) for name, digest in digests.items()})

# %%
lines = ["Every number of ours is computed from stored runs."]
for name, sections in stored.items():
    origins = sections.provenance()
    for origin, rows in origins.groupby("from") if len(origins) else ():
        names, whose = escape_markdown(", ".join(rows.section)), origin.replace("published", "our")
        lines.append(f"In {name}, from {whose} runs: {names}.")
        if len(failed := rows[rows.checks != "passed"]):
            lines.append(f"**Failed checks in: {escape_markdown(', '.join(failed.section))}.**")
Text(" ".join(lines))
