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
# # Explore the looped transformer
#
# Choose *Run > Run All Cells*. Nothing here trains.
#
# ## Type a machine
#
# A row reads `state input -> next output`. Edit the table or the inputs. In each grid a column is a
# position and a row is a loop, and blue is a right answer. The first model drops each answer once
# it has passed it on, and the second keeps it. These two know machines of 4 states and 2 inputs;
# `mealy-mixed-sizes` knows up to 8 and 4.

# %%
from slotlib.studies import mealy
from slotlib.studies.mealy import Freeze, Reset, Swap

TABLE = """
0 up -> 1 no;  0 down -> 3 yes
1 up -> 2 no;  1 down -> 0 no
2 up -> 3 no;  2 down -> 1 no
3 up -> 0 yes; 3 down -> 2 no
"""
mealy.step_through(
    TABLE, "up up down up up up down down", "mealy-final-only", "mealy-sampled-prefix"
)

# %% [markdown]
# ## Intervene
#
# `mealy.load_machine(path)` reads a table from a text or CSV file. A swap puts in one position's
# vector from another run on the same machine. After three inputs the base run is in state 1 and
# the source in state 3. Orange answers carry on from the source's state.

# %%
machine, model = mealy.parse_machine(TABLE), mealy.load_model("mealy-sampled-prefix")
base = machine.trace("up up down up up up down down")
source = machine.trace("up up up")
mealy.run(model, base, loops=9, intervention=Swap(source, position=3, loop=3))

# %% [markdown]
# The same swap three loops later goes no further: position 4 has its answer and no longer listens.

# %%
late = Swap(source, position=3, loop=6, source_loop=3)
mealy.run(model, base, loops=9, intervention=late)

# %% [markdown]
# Interventions add up. Put position 4 back to where it was at loop 3 as well, and it follows the
# source. Position 5, which was not put back, keeps its old answer.

# %%
mealy.run(model, base, loops=9, intervention=late + Reset(position=4, loop=6, to_loop=3))

# %% [markdown]
# The same values work on a batch of test machines. Try a delay of 2. Chance is a low floor here: a
# machine's commonest answer is often right.

# %%
traces = mealy.sample(model)
mealy.run(model, traces, loops=40, intervention=Freeze(delay=0))

# %% [markdown]
# ## Stop working on what is done
#
# This model skips a position once its gates find the answer ready and the vector safe to hold. The
# other rules are `"ready"`, `"confidence"` and `"fixed delay"`. The chapter sets them beside an
# untrained schedule, which makes fewer updates.

# %%
mealy.hold("mealy-holding", traces, rule="ready and safe", setting=0.9).iloc[3::4]

# %% [markdown]
# ## Follow a machine for 1,000 inputs
#
# `mealy-wavefront` updates only position k in loop k, so its time grows with the length and not
# with its square. It was trained on at most 8 inputs. In its grid, a position's answer appears
# on the diagonal and stays. Cells above the diagonal have had no update, and mean nothing.

# %%
mealy.step_through(TABLE, "up up down up up up down down", "mealy-wavefront")

# %%
long = machine.trace("up up down up " * 250)
mealy.run("mealy-wavefront", long).table().tail(3)

# %% [markdown]
# ## Train your own
#
# `mealy_train.py`, beside this notebook, trains two small models.
# It has a kernel of its own, so the widget here goes on answering while that one trains.
