# ---
# jupyter:
#   jupytext:
#     cell_metadata_filter: tags,-all
#     notebook_metadata_filter: -jupytext.text_representation
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Can a tiny curator learn what to tell an agent?
#
# An agent must put household things in their usual place, and has to guess where that is. A *bank*
# keeps its past episodes, and a *curator* turns the closest ones into a briefing for the next task.
# Choose *Run > Run All Cells*. This downloads flan-t5-small, and the last part needs Java.
#
# ## What memory gains
#
# These are the stored main runs. `none` has no memory. `copy` repeats where things ended up in the
# closest episode, and needs no model. `warm` is a curator that was taught the form of a briefing,
# and `trained` is that curator after reinforcement learning. It ties with copying.

# %%
import slotlib
from slotlib.studies import memory

slotlib.load_results("memory")["main"].only("none", "copy", "warm", "trained")

# %% [markdown]
# ## The briefing follows the bank
#
# `memory-tidy` is the trained curator. Here it briefs for one task three times: with an empty bank,
# and after an episode that tried the sofa and then found the place, in two different houses. Give
# `Bank` a path to keep it on disk.

# %%
curator = memory.load_curator("memory-tidy")
task = "Put things in their usual place. In view: red scarf."


def briefing_after(*commands):
    with memory.Bank() as bank:
        if commands:
            bank.add(memory.Trace(task=task, steps=[(command, "") for command in commands]))
        return curator.brief(task, bank.search(task))


detour = ["take red scarf", "put red scarf in sofa", "take red scarf"]
{
    "empty bank": briefing_after(),
    "it went in the hat rack": briefing_after(*detour, "put red scarf in hat rack"),
    "it went in the wardrobe": briefing_after(*detour, "put red scarf in wardrobe"),
}

# %% [markdown]
# ## What memory does when a task comes back
#
# Three agents play the same 150 tasks, in a few minutes on one core. Two copy from a bank that
# starts empty. `judged` keeps the episodes that the model itself calls a success, and it is often
# wrong. `told` keeps those that truly were. The table splits the tasks by whether `told` had an
# episode about the same thing, and gives the share won and the mean number of commands. Those are
# things that it had won with before, so compare along a row.

# %%
base = {"families": ["tidy"], "shown": "actions", "judge_bar": -0.4}
results = slotlib.sweep(
    "memory",
    base=base | {"eval_tasks": 150, "eval_orders": 1},
    arms={
        "none": {"method": "none"},
        "judged": {"method": "copy"},
        "told": {"method": "copy", "admission": "reward"},
    },
)
played = results.table("examples")
told = played[played.arm == "told"].set_index("position")
met_before = told.apply(lambda row: str(row.retrieved).startswith(row.description), axis=1)
played["met before"] = played.position.map(met_before)
played.pivot_table(["won", "steps"], "met before", "arm").round(2)

# %% [markdown]
# ## One task
#
# The last task that had come before: what was retrieved, the briefing, the episode and the verdict.
# Try position 0, whose bank is empty. `slotlib run memory --stage smoke` trains a small curator.

# %%
memory.walk_through(results.only("told"), position=int(met_before[met_before].index.max()))
