# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% tags=["parameters"]
out = ""  # The folder of runs; outputs/local if empty.

# %%
from IPython.display import display

import slotlib
from slotlib.lab.audit import audit_summary
from slotlib.lab.prose import Finding, Table, Text, claim, escape_markdown, number, percent
from slotlib.studies.recursive import figures
from slotlib.studies.recursive.tables import by_arm, loss, orderings

sections = slotlib.load_results("recursive", out)
main, ablations = sections["main"], sections["ablations"]
headline = main.where(lambda run: run.settings["exits"] == "none")
exits = main.where(lambda run: run.settings["exits"] != "none")
full, folded, scratch = (main.only(arm) for arm in ("full", "relaxed_distilled", "scratch"))

# %% [markdown]
# ## Recursive: folding a pretrained model into a loop
#
# A language model passes each token through a stack of different layers. "Relaxed Recursive
# Transformers" (Bae, Fisch, Harutyunyan, Ji, Kim and Schuster, arXiv:2410.20672) keeps a few of them
# and runs those in a cycle. A little further training, called **uptraining**, repairs much of the
# damage. Small **adapters**, one for each depth, relax the sharing.
#
# Because every loop uses the same block, tokens in different loops can share one call, and a token
# that is sure of itself can leave early. The source simulates that gain with an oracle.
#
# **The question.** What is left of it with a real gate, a real cache and the output head?
#
# ### A worked example
#
# A model has six layers, numbered from 0. Folded into two loops it keeps three, and runs them twice.
# The shared layers can start from the source's in three ways.
#
# | start | first | second | third |
# |---|---|---|---|
# | stepwise | layer 0 | layer 3 | layer 5 |
# | average | mean of 0 and 3 | mean of 1 and 4 | mean of 2 and 5 |
# | lower | layer 0 | layer 1 | layer 2 |
#
# Depth 4 then uses the second shared matrix $W'$, plus its own adapter: $z = W'x + B_4 A_4 x$. The
# product $B_4 A_4$ starts as the best low-rank fit to what was lost, $W_4 - W'$.
#
# ### Findings at a glance
#
# Loss is in nats a token, on held-out documents, and lower is better. A dot is one seed, and a whisker
# is the 95% t-interval of the mean.

# %%
gap = loss(folded).mean - loss(full).mean
share = folded.fact("non_embedding_parameters").mean / full.fact("non_embedding_parameters").mean
Finding(
    "recursive_size",
    claim(loss(folded).max < loss(scratch).min, "Folding beats training from scratch", "Size"),
    figures.loss_by_size(headline),
    "Every arm saw the same tokens. *Full* is the source, given the same uptraining.",
    claim(
        bool(full and folded and scratch),
        f"""With {percent(share, 0)} of the full model's parameters outside the embeddings, and
        {percent(folded.fact("parameters").mean / full.fact("parameters").mean, 0)} of them in all, the
        relaxed and distilled model differs from it by {number(gap, 2)} nats. It has
        {number(loss(folded).mean, 2)}, and a model from scratch {number(loss(scratch).mean, 2)}.""",
    ),
    by_arm(headline),
    headline.source,
)

# %%
Finding(
    "recursive_ablations",
    "Starts, ranks, controls and teachers",
    figures.before_and_after(ablations),
    """These arms have a smaller budget. *Shallow* runs the stepwise layers once. The arms named for a
    divergence are the stepwise model, distilled from *full*.""",
    claim(bool(ablations), "The table of orderings below sets these beside the source's."),
    by_arm(ablations),
    ablations.source,
)

# %%
Finding(
    "recursive_exits",
    "What leaving early costs",
    figures.exit_curves(exits),
    """Each line is the gate at several thresholds. The oracle leaves at the first loop that predicts
    the last loop's word. A token that leaves owes keys to the deeper loops: *project* computes them
    from its last state, and *copy* repeats those of its last loop.""",
    claim(
        bool(exits), "`slotlib bench exits --study recursive` times the points of one such curve."
    ),
    exits.table("exits"),
    exits.source,
)

# %% [markdown]
# ### Method
#
# **Text.** A hash of each document puts it in the training, validation or test part. All arms of a
# seed read the same windows in the same order.
#
# **A cheap head.** A training step's softmax holds the most frequent words, the batch's targets and a
# sample of the rest, weighted so that its sum is right on average. Distillation uses the same words.
# Every score uses the whole vocabulary.
#
# **The gate.** A small network reads a token's state, and the head's logits for the 1,024 most
# frequent words. It learns whether this loop's prediction is the last loop's.

# %%
texts = sections.everything.table("texts").drop(columns=["arm", "seed"]).drop_duplicates()
Table(texts.assign(sha256=[digest[:12] for digest in texts.get("sha256", ())]))

# %% [markdown]
# ### Ours beside the published figures
#
# The published figures are accuracies of Gemma 2B after billions of tokens, so only their order
# can be compared.

# %%
display(Table(orderings(sections)))
for name in sorted(set(sections) - {"main", "ablations"}):
    display(Text(f"#### Other runs: {escape_markdown(name)}"), sections[name])

# %% [markdown]
# ### Departures from the source
#
# | what | the source | here |
# |---|---|---|
# | Model and tokens | Gemma 2B, on 15 to 60 billion tokens. | A small model, on the tokens in the tables above. |
# | Score | Accuracy on seven tasks. | Loss on held-out text, in and out of the domain. |
# | What is trained | Everything. | All but the embeddings and the head, unless `train_embeddings` is set. The random controls keep the source's too. |
# | Softmax | Whole. | Sampled in training. |
# | Norms and biases | Shared. | Kept for each depth in the relaxed headline arms. |
# | Distillation's weight | Not among the facts that we have. | Equal to that of the text. |
#
# ### Limits
#
# - The model from scratch matches the strict model in size, and so is smaller than the relaxed one.
# - In a model this small the embeddings are most of the parameters, and the head is much of the time.
# - The CUDA path has never run on a GPU.
#
# ### How to rerun
#
# ```
# slotlib run recursive --seeds 1 --workers 2
# slotlib run recursive --workers 2 --params params/recursive/ablations.yaml
# ```
#
# ### Audit

# %%
display(
    Table(audit_summary(sections)), Table(sections.provenance(), "Seeds, hardware and versions")
)
