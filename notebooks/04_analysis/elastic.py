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
from slotlib.lab.prose import (
    Finding,
    Table,
    Text,
    claim,
    escape_markdown,
    interval,
    number,
    percent,
)
from slotlib.lab.results import difference
from slotlib.lab.stats import Estimate
from slotlib.studies.elastic import figures, tables
from slotlib.studies.elastic.tables import losses

sections = slotlib.load_results("elastic", out)
main, ablations, hops = sections["main"], sections["ablations"], sections["hops"]
baseline, override = main.only("baseline"), main.only("override")
mixed = main.only("override", "late_conditioned", "conditioned_from_scratch")
headline = mixed + main.only("baseline_*")
K = override.runs[0].settings["loops"] if override else 4

# %% [markdown]
# ## Elastic: one model for any number of loops
#
# A looped language model can think for longer without growing. But one that is trained to loop tends
# to be worse, at one loop, than a model that never loops. "One Model to Loop Them All" (Ladhak,
# Acharya, Akle Serano, Sun, Ginsburg and Puvvada, arXiv:2610.12582) calls that the **one-loop tax**,
# and removes it by mixing depths in training.
#
# **The question.** Does that hold for a very small model, what does it really cost, and can each
# token choose its own depth?
#
# ### A worked example
#
# An input block gives a state. A middle block then runs $k$ times, and an output block reads the
# result. Each loop proposes a candidate $r$, and the state moves a learned part of the way there:
# $s \leftarrow s + \beta (r - s)$. At the start $\beta$ is 0.347, so a channel at 1 with a candidate
# of 3 goes to 1.69.
#
# A batch is split among four **ranks**. Each update draws one $k$ for all of them. With **rank
# override**, they take turns to run just one loop instead, here a quarter of the time:
#
# | update | drawn k | rank 0 | rank 1 | rank 2 | rank 3 |
# |---|---|---|---|---|---|
# | 1 | 3 | 1 | 3 | 3 | 3 |
# | 2 | 4 | 4 | 1 | 4 | 4 |
# | 3 | 2 | 2 | 2 | 1 | 2 |
#
# **Late mixing** trains at one loop for most of the time, and mixes only at the end. **Conditioning**
# tells the layers which loop this is, and of how many.
#
# ### Findings at a glance
#
# Loss is in nats a token, on held-out documents, and lower is better. A dot is one seed, and a band is
# the 95% t-interval of the mean. Differences are paired by seed.

# %%
tax = difference(losses(override, 1), losses(baseline, 1))
gain = difference(losses(override, 1), losses(override, K))
falls = tables.falls_with_each_loop(override, K)
Finding(
    "elastic_loops",
    claim(falls, "Each further loop lowers the loss", "Loss at every number of loops"),
    figures.against_baseline(headline, baseline, K),
    """The baseline has the same layers and tokens, and never loops. *Baseline longer* trains for as
    long as *override* does, by the formula. *Baseline deep* has as many layers as K loops run.""",
    claim(
        len(tax) > 0,
        f"""At one loop, *override* differs from the baseline by {interval(tax)} nats.
        {claim(tax.mean <= tax.margin, "That is no tax beyond the seeds' interval.", "")}
        {claim(tax.mean > tax.margin, "So at this size the tax remains.", "")}
        Going to {K} loops gains {interval(gain)}.""",
    ),
    tables.by_loops(baseline + headline),
    headline.source,
)

# %%
accuracy = tables.scores(hops.only("override")).groupby("loops").accuracy.mean().reindex([1, K])
Finding(
    "elastic_hops",
    claim(accuracy[K] > accuracy[1] + 0.1, "Where depth must matter, loops supply it", "Lookup"),
    figures.accuracy_by_hops(hops.only("override"), hops.only("baseline*")),
    """A sequence lists a random cycle of pointers, and then asks where some number of hops leads. An
    attention layer can follow one pointer.""",
    claim(
        bool(hops),
        f"One checkpoint answers {percent(accuracy[1])} at one loop, and {percent(accuracy[K])} at {K}.",
    ),
    tables.by_loops(hops, "accuracy"),
    hops.source,
)

# %%
further = difference(losses(override, 2 * K), losses(override, K))
Finding(
    "elastic_beyond",
    "Past the trained number of loops",
    figures.loss_by_loops(mixed),
    f"No model ran more than {K} loops in training.",
    claim(
        len(further) > 0,
        f"Twice as many loops change the loss of *override* by {interval(further)} nats.",
    ),
    tables.by_loops(mixed),
    mixed.source,
)

# %%
gains = tables.stopping_gains(main)
within = gains.query("arm == 'override' and budget <= 2.5")
within = within[within.budget == within.budget.max()]
kept, spent = Estimate.of(within.gain), Estimate.of(within.loops)
Finding(
    "elastic_stopping",
    "Letting each token stop",
    figures.stopping_curves(main),
    """A small network guesses how much a token's prediction would still change, and stops it when
    that is little. The dashed line gives every token the same number of loops.""",
    claim(
        len(kept) > 0,
        f"At a mean of {number(spent.mean, 2)} loops, *override* keeps {percent(kept)} of its gain.",
    ),
    gains,
    main.source,
)

# %%
varied = ablations.where(lambda run: run.arm not in ("baseline", "one_loop"))
Finding(
    "elastic_ablations",
    "One change at a time",
    figures.heat_map(varied, ablations.only("baseline")),
    """Each cell is the loss above that of the baseline, and blue is better. These models are narrower
    and see fewer tokens. A number after *override* or *late* is f or rho in percent, and one after
    *fixed* is the only depth that was trained.""",
    claim(bool(varied), "The published table below sets these beside the source's."),
    tables.by_loops(ablations),
    ablations.source,
)

# %% [markdown]
# ### What it costs
#
# The source estimates training time from the layers that run. The formula leaves out the head, which
# is a large part of so small a model.

# %%
display(Table(tables.costs(baseline + headline, baseline)))
for suite, title in [
    ("depths", "Updates, timed side by side"),
    ("decoding", "Decoding one sequence"),
    ("stopping", "Time saved by stopping"),
]:
    rows, whose = sections.benchmark(suite)
    display(Table(rows, f"{title}. {whose}"))
display(
    Table(main.table("caches"), "What the last-loop cache costs in loss"),
    Table(ablations.table("routes"), "Route replay"),
)

# %% [markdown]
# ### Method
#
# **Text.** A hash of each document puts it in the training, validation or test part. A byte-level
# tokenizer is learned from training documents. All arms of a seed read the same windows in the same
# order, and arms of one shape start from the same weights.
#
# **Ranks.** In one process, ranks are micro-batches whose gradients are averaged. A test holds them
# equal to those of two processes under `torch.distributed`.
#
# **The stopper** learns after the model, from training text. Its target is the divergence between the
# last loop's prediction and this loop's. A token that stops keeps its state, and later loops see the
# keys of its last one. A conditioned model is told that it will run all K loops.
#
# ### Ours beside the published figures
#
# Each figure is the loss above the baseline's. The published ones are of a model with 0.5 billion
# parameters after 300 billion tokens, with K = 5.

# %%
display(Table(tables.beside_published(main, ablations)))
for name in sorted(set(sections) - {"main", "ablations", "hops"}):
    display(Text(f"#### Other runs: {escape_markdown(name)}"), sections[name])

# %% [markdown]
# ### Departures from the source
#
# | what | the source | here |
# |---|---|---|
# | Size | 0.5 billion parameters and more, on 300 billion tokens. | As in the table of costs. |
# | Sublayers, and K | 8/14/8, and 5. | 2/4/2, and 4. |
# | Ranks | Many GPUs. | Four micro-batches, with the override carried over updates. |
# | Layers, optimizer and conditioning's sizes | Not among the facts that we have. | Llama's layers and AdamW. A code of 32 numbers, and rank 8. |
# | Plain delta's start | Not among those facts. | 0.347, as for adaptive delta. |
# | Experts | A hybrid model of 30 billion parameters. | Two of eight, in the middle block, balanced within each sequence. |
#
# ### Limits
#
# - The source's hybrid models of 4 and 30 billion parameters, and their post-training, are beyond
#   this project's machines.
# - In one process no rank waits for another, so independent ranks cost no more time here.
# - The CUDA and NCCL paths have never run on a GPU.
#
# ### How to rerun
#
# ```
# slotlib run elastic --seeds 1 --workers 2
# slotlib run elastic --workers 2 --params params/elastic/ablations.yaml
# slotlib run elastic --workers 2 --params params/elastic/hops.yaml
# ```
#
# ### Audit

# %%
display(
    Table(audit_summary(sections)), Table(sections.provenance(), "Seeds, hardware and versions")
)
