# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # One model, any number of loops
#
# Choose *Run > Run All Cells*. The first cell trains two small models, which takes a few minutes on
# one core. Add `"text"` to `base`, with a file or a folder, to use text of your own.

# %%
import slotlib
from slotlib.studies import elastic

results = slotlib.sweep(
    "elastic",
    base={"width": 64, "mlp_width": 192, "train_steps": 400},
    arms={
        "baseline": {"loops": 1, "update": "replace", "eval_loops": 1},
        "override": {"stopper_windows": 256},
    },
)
results

# %% [markdown]
# ## Slide k
#
# The model was trained on one to four loops. See what it writes, what that costs, and what happens
# past four. With the `last_loop` cache, memory stays flat.

# %%
model = elastic.load_model(results.only("override"))
PROMPT = "Return the number of items in the list."
elastic.loop_slider(model, PROMPT, temperature=0.7)

# %% [markdown]
# ## Let each token choose
#
# A small network stops a token once further loops would change little. This is the loss at each
# mean number of loops.

# %%
{mean: round(model.loss(PROMPT, mean_loops=mean), 3) for mean in (1, 2, 2.5, 4)}
