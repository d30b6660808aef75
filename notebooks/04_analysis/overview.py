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
# rebuilds a published system that met the second fate, and asks what it takes to reach the first.

# %%
import slotlib
from slotlib.lab.prose import Text, escape_markdown

origins = slotlib.load_results("slots", out).provenance()
listed = {
    origin: escape_markdown(", ".join(rows.section)) for origin, rows in origins.groupby("from")
}
failed = origins[origins.checks != "passed"]
Text(f"""
    Every number here is computed from stored runs.
    {f"Sections from local runs: {listed['local']}." if "local" in listed else ""}
    {f"Sections from slotlib's published runs: {listed['published']}." if "published" in listed else ""}
    {"" if failed.empty else f"**Failed checks in: {escape_markdown(', '.join(failed.section))}.**"}
""")
