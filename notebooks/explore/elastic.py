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
# # Can one model run any number of loops?
#
# An *elastic* model runs its middle layers k times, and is trained with k from 1 to 4. Choose
# *Run > Run All Cells*. Nothing here trains.
#
# ## Where depth matters, each loop buys more
#
# In `c=1  a=0  d=c  b=d`, the value of `b` is two *hops* away. These are the stored runs on such
# chains: the share of right answers, by hops across and loops down, as a mean over seeds. One model
# gives every row, and each loop takes it further along the chain.

# %%
import slotlib
from slotlib.studies import elastic


def accuracy_by_hops(results):
    table = results.table("hops").pivot_table("accuracy", ["arm", "loops"], "hops")
    return table.style.format("{:.0%}").background_gradient("Blues", axis=None, vmin=0, vmax=1)


stored = slotlib.load_results("elastic")["hops"]
accuracy_by_hops(stored.only("override"))

# %% [markdown]
# A plain transformer with the layers of one loop, `baseline`, fails the far hops too. One as deep
# as four loops, `baseline_deep`, solves them, with twice the parameters and no choice of cost.

# %%
accuracy_by_hops(stored.only("baseline", "baseline_deep"))

# %% [markdown]
# ## On text, at this size, loops do not pay
#
# This tiny model learned from a dictionary. Slide k: the time and the cache grow, and the loss
# hardly moves. With the `last_loop` cache, memory stays flat, and the result changes.

# %%
model = elastic.load_model("elastic-gcide")
PROMPT = "The act or process of making"
elastic.loop_slider(model, PROMPT, temperature=0.7, new_tokens=32)

# %% [markdown]
# A small network can also stop each token once further loops would change little. This is the
# prompt's loss, in nats a token, at each mean number of loops.

# %%
{mean: round(model.loss(PROMPT, mean_loops=mean), 3) for mean in (1, 2, 2.5, 4)}

# %% [markdown]
# ## Start from a pretrained model
#
# `elastic.convert("HuggingFaceTB/SmolLM2-135M")` gives a model that the slider takes too,
# and its `train` takes a text of your own. `docs/elastic.md` has an example. In our runs its
# loops gained next to nothing.
#
# ## Train your own
#
# `elastic_train.py`, beside this notebook, trains the first table's model.
# It has a kernel of its own, so the widget here goes on answering while that one trains.
