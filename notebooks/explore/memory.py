# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # An agent that remembers
#
# Choose *Run > Run All Cells*. This needs Java, and downloads flan-t5-small. The first cell fills a
# small bank, teaches a curator the form of a briefing, and streams 30 tasks. That takes a few
# minutes on one core.

# %%
import slotlib
from slotlib.studies import memory

reading = {"shown": "actions", "judge_bar": -0.4}
results = slotlib.sweep(
    "memory",
    base=reading | {"eval_tasks": 30, "eval_orders": 1, "train_steps": 30},
    arms={"none": {"method": "none"}, "warm": {"bank_tasks": 40, "objective": "form"}},
)
results

# %% [markdown]
# ## One task
#
# The traces that it retrieved, the briefing, the episode and the verdict. Give a position, such as
# `0` for the first task, whose bank is empty.

# %%
memory.walk_through(results.only("warm"), position=-1)

# %% [markdown]
# ## A bank of your own
#
# Give `Bank` a path to keep it on disk. `load_curator("memory-tidy")` is the
# report's trained curator.

# %%
curator, bank = memory.load_curator(results.only("warm")), memory.Bank()
steps = [("take red scarf", "You take it."), ("put red scarf in hat rack", "You hang it up.")]
bank.add(memory.Trace(task="Put things in their usual place. In view: red scarf.", steps=steps))

task = "Put things in their usual place. In view: blue scarf."
curator.brief(task, bank.search(task))
