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
from slotlib.lab.chapter import audit_tables, other_runs
from slotlib.lab.prose import (
    Finding,
    Headlines,
    Table,
    Text,
    claim,
    interval,
    number,
    percent,
)
from slotlib.studies.recursive import figures, published, tables
from slotlib.studies.recursive.tables import by_arm, figure_of, gap, loss

sections = slotlib.load_results("recursive", out)
main, ablations, pythia = sections["main"], sections["ablations"], sections["pythia"]
headline = main.where(lambda run: run.settings["exits"] == "none")
exits = main.where(lambda run: run.settings["exits"] != "none")
full, scratch, stepwise, relaxed, split = (
    main.only(arm) for arm in ("full", "scratch", "stepwise", "relaxed_distilled", "split")
)
fitted = main.only("fitted")
plain, plain_source = sections.benchmark("steps")
gated, gated_source = sections.benchmark("exits")
replayed, replayed_source = sections.benchmark("proportions")
gated, replayed = tables.serving(gated, "arm"), tables.serving(replayed, "")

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
# **The questions.** How little training can a fold do with? And what is left of the simulated gain,
# with a real gate, a real cache and the output head?

# %%
inner = tables.size_share(split, full, "non_embedding_parameters")
whole = tables.size_share(split, full, "parameters")
ours = figure_of(plain, "times generate", model="folded", batching="depthwise")
Headlines(
    [
        (
            number(gap(split, full).mean, 2),
            f"nats lost by the split start, at {percent(inner, 0)} of the layers' parameters",
        ),
        (
            number(tables.best_published_gap(main), 2),
            "nats lost by the better published recipe, on the same tokens",
        ),
        (f"{number(ours)}×", "the speed of transformers' generate, with no exits"),
    ]
)

# %% [markdown]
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
# Those starts look only at weights. We add two that first read a little text. **Fitted** chooses the
# shared matrices and adapters whose errors cost the least loss on it. **Split** does so for attention,
# and divides each MLP: depth 1 keeps its most useful neurons, depth 4 fills the rest with its own, and
# each depth's biases switch the other's off.
#
# ### Findings at a glance
#
# Loss is in nats a token, on held-out documents, and lower is better. A dot is one seed, and a whisker
# is the 95% t-interval of the mean. Speeds are from one CPU thread.

# %%
close = gap(split, full).max < 0.3 and loss(split).max < loss(scratch).min
Finding(
    "recursive_size",
    claim(close, "A start that reads text comes close to the full model", "Loss against size"),
    figures.loss_by_size(headline),
    """Every arm saw the same tokens. *Full* is the source, given the same uptraining. *Scratch* has
    four random layers and no loop, which makes it a little larger than any folded model.""",
    claim(
        bool(full and scratch and stepwise and relaxed and split),
        f"""*Split* has {percent(inner, 0)} of the full model's parameters outside the embeddings, and
        {percent(whole, 0)} of them in all. It is {interval(gap(split, full), 2)} nats above it. The
        published recipes are {interval(gap(stepwise, full), 2)} above when strict, and
        {interval(gap(relaxed, full), 2)} when relaxed and distilled. From scratch, the gap is
        {interval(gap(scratch, full), 2)}.
        {claim(bool(fitted), f"*Fitted*, which shares every matrix, is {interval(gap(fitted, full), 2)} above.", "")}
        Making the split start took
        {number(split.fact("calibration_cpu_seconds").mean, 0)} CPU-seconds, beside
        {number(split.fact("cpu_seconds").mean, 0)} of training.""",
    ),
    by_arm(headline),
    headline.source,
)

# %%
small = {arm: gap(ablations.only(arm), ablations.only("full")).mean for arm in ablations.arms}
Finding(
    "recursive_ablations",
    "Starts, ranks, controls and teachers",
    figures.before_and_after(ablations),
    """These arms have a smaller budget. *Shallow* runs the stepwise layers once, and *scratch* is of
    that size. The arms named for a divergence are the stepwise model, distilled from *full*.""",
    claim(
        {"fitted", "split", "average_rank_64", "shallow", "stepwise"} <= set(small),
        f"""*Fitted* ends {number(small.get("fitted", 0), 2)} nats above the
        full model. The average with SVD at rank 64 ends {number(small.get("average_rank_64", 0), 2)}
        above, and *split* {number(small.get("split", 0), 2)}.
        {claim(small.get("shallow", 0) < small.get("stepwise", 0), "After so few tokens, the stepwise layers do better run once than twice.", "")}""",
    ),
    by_arm(ablations),
    ablations.source,
)

# %%
own_norms = small.get("average_rank_512_own_norms", float("nan"))
sized = ablations.only(
    "full", "stepwise", "average", "average_rank_*[!o]", "three*", "fitted", "split"
)
Finding(
    "recursive_ranks",
    "What rank buys",
    figures.loss_by_size(sized),
    "The same runs, against their size. Right of *full*, adapters cost more than folding saved.",
    claim(
        own_norms < small.get("average_rank_512", 0) - 0.5,
        f"""Rank alone buys little here. With shared norms and biases, rank 512 ends
        {number(small.get("average_rank_512", 0), 2)} nats above the full model. With each depth's own,
        it ends {number(own_norms, 2)} above.""",
    ),
    by_arm(sized),
    sized.source,
)

# %%
weighted, aggressive = (
    tables.by_exit(main.only(f"exits_{arm}")) for arm in ("weighted", "aggressive")
)
first, last = (
    [figure_of(rows, f"loop {loop}, after") for rows in (weighted, aggressive)] for loop in (1, 2)
)
Finding(
    "recursive_exits",
    "What leaving early costs",
    figures.exit_curves(exits),
    """Each line is the gate at several thresholds. The oracle leaves at the first loop that predicts
    the last loop's word. A token that leaves owes keys to the deeper loops: *project* computes them
    from its last state, and *copy* repeats those of its last loop. *Strict* goes on from *stepwise*,
    and the others from *split*. These arms are scored on fewer windows than those above.""",
    claim(
        first[0] < first[1] and last[1] < last[0],
        f"""As published, weighted exits favour the first loop ({number(first[0], 2)} against
        {number(first[1], 2)}), and aggressive ones the last ({number(last[1], 2)} against
        {number(last[0], 2)}).""",
    ),
    exits.table("exits"),
    exits.source,
)

# %%
Table(tables.by_exit(exits), "The loss at each exit")

# %%
refilled = figure_of(plain, "tokens a second", model="folded", batching="sequence")
refilled /= figure_of(plain, "tokens a second", model="folded", batching="static")
Finding(
    "recursive_engine",
    claim(ours >= 1.5, "The engine beats generate before any token exits", "Serving with no exits"),
    figures.engine_speeds(plain),
    """One queue of mixed lengths, from prompts to text. The grey bar is transformers, in static
    batches. With no exits, depth-wise batching makes the same calls as sequence batching.""",
    claim(
        len(plain) > 0,
        f"""The folded model serves {number(ours, 2)} times as many tokens a second. Refilling slots is
        worth {number(refilled, 2)} times our own static batching, against a published
        {published.SEQUENCE_SPEEDUP}.""",
    ),
    plain,
    plain_source,
)

# %%
strict = gated[gated.arm == "exits_strict"] if len(gated) else gated
loose = gated[gated.arm == "exits_weighted_distilled"] if len(gated) else gated
best_relaxed = max(loose.get("tokens a second", ()), default=float("nan"))
best_relaxed /= figure_of(loose, "tokens a second", rule="off", batching="sequence")
strict_exits = tables.by_exit(main.only("exits_strict"))
idle = figure_of(strict_exits, "loop 1, after") < figure_of(strict_exits, "loop 2, after") + 0.05
oracle = {"rule": "oracle", "deep_keys": "copy", "batching": "depthwise"}
real, simulated = (
    figure_of(strict, name, **oracle) for name in ("times static", "simulated times static")
)
Finding(
    "recursive_serving",
    claim(real < simulated, "Real exits gain less than simulated ones", "Serving with exits"),
    figures.speed_by_perplexity(gated),
    """Up and left is better. The grey line is our sequence batching with no exits, and the rest is
    depth-wise batching. The cross counts only calls of the shared block for new tokens, as the
    source does. Prompts, the head and the width of each call cost it nothing.""",
    claim(
        len(strict) > 0,
        f"""For the strict model with the oracle, that count promises {number(simulated, 2)} times
        static batching, and the source reports {published.DEPTHWISE_SPEEDUP}. End to end it is
        {number(real, 2)}, or {number(figure_of(strict, "headless times static", **oracle), 2)} with
        the head left out. Sequence batching alone gives
        {number(figure_of(strict, "times static", rule="off", batching="sequence"), 2)}.
        {claim(idle, "Its exits cost so little loss because its second loop has not yet learned to help.", "")}
        {claim(best_relaxed < 1.2, f"For the split model, no rule is more than {number(best_relaxed, 2)} times as fast as sequence batching with no exits.", "")}""",
    ),
    gated,
    gated_source,
)

# %%
most = {"early_share": 0.9, "batching": "depthwise"}
display(
    Text(
        claim(
            len(replayed) > 0,
            f"""The head is large in a model this small. So we also time one of the source's proportions,
            **with random weights and exits drawn at random**. When nine tokens in ten leave early, it
            runs at {number(figure_of(replayed, "times static", **most), 2)} times static batching, where
            the count of calls promises {number(figure_of(replayed, "simulated times static", **most), 2)}.""",
            "",
        )
    ),
    Table(replayed, f"The source's proportions. {replayed_source}"),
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
# **Starts that read text.** An error $E$ in a matrix costs about $\mathrm{tr}(G E C E^\top)$, where $C$
# is the covariance of its inputs and $G$ that of the gradient at its outputs. We measure both on the
# first windows that training will read, and lower the summed cost in turns. *Split* drops the neurons
# that the others can best make up for. It then refits each depth's neurons, by least squares, to
# bring its output back to the source's.
#
# **The gate.** A small network reads a token's state, and the head's logits for the 1,024 most
# frequent words. It learns whether this loop's prediction is the last loop's.
#
# **Tuning.** Each kind of model tried three rates on validation documents, and took its best. The
# source model and the two new starts were chosen on those documents too. *Fitted* takes the rate of
# *split*, and the published starts all take that of *stepwise* in the ablations.

# %%
texts = sections.everything.table("texts").drop(columns=["arm", "seed"]).drop_duplicates()
Table(texts.assign(sha256=[digest[:12] for digest in texts.get("sha256", ())]))

# %% [markdown]
# ### Ours beside the published figures
#
# The published figures are accuracies of Gemma 2B after billions of tokens, so only their order
# can be compared.

# %%
Table(tables.orderings(sections))

# %%
carried = [gap(pythia.only(arm), pythia.only("full")).mean for arm in ("split", "stepwise")]
if pythia:
    display(
        Text(
            f"""On a second family, pythia-70m, *split* ends {number(carried[0], 2)} nats above the full
            model, and *stepwise* {number(carried[1], 2)}."""
        ),
        Table(by_arm(pythia), f"pythia-70m. {pythia.source}"),
    )
display(Table(by_arm(sections["pilot"]), "The pilot's validation loss"))
display(*other_runs(sections, {"main", "ablations", "pythia", "pilot"}))

# %% [markdown]
# ### Departures from the source
#
# | what | the source | here |
# |---|---|---|
# | Model and tokens | Gemma 2B, on 15 to 60 billion tokens. | distilgpt2, on the tokens in the tables above. |
# | Score | Accuracy on seven tasks. | Loss on held-out text, in and out of the domain. |
# | What is trained | Everything. | All but the embeddings and the head, unless `train_embeddings` is set. The random controls keep the source's too. |
# | Softmax | Whole. | Sampled in training. |
# | Norms and biases | Shared. | Kept for each depth in the relaxed headline arms. |
# | Early exits | A later phase of the source's recipe. | A short phase, mostly after our split start. |
# | Distillation's weight | Not among the facts that we have. | Equal to that of the text. |
#
# ### Limits
#
# - The budget is a few hundred thousand times smaller than the source's. It rewards a good start, and
#   says little about where long uptraining would end.
# - Our two starts get the same tokens as the others, but more computation: they read some twice.
# - *Split* is a fold in its shape and in how it is served. But no MLP neuron works at two depths, so it
#   is closer to pruning than to reuse, and half of each MLP call is wasted. It needs biases, which
#   Llama models lack. *Fitted* has neither limit.
# - *Fitted*, the ablations and the exits have one seed, so close orderings may be chance.
# - Each speed is one pass over the queue, timed while the other core was busy, so differences of a
#   tenth are noise. Greedy text from so
#   small a model repeats itself, and exits earlier than held-out text does. The tables give both.
# - The CUDA path has never run on a GPU.
#
# ### How to rerun
#
# The two corpora are Debian's `python3.11-doc` and `dict-gcide`. Without `--set`, a run needs neither.
#
# ```
# slotlib run recursive --workers 2 --set text=python-manual --set other_text=gcide
# slotlib bench steps --study recursive
# ```
#
# `--params` runs `ablations.yaml` and `pythia.yaml`. The other benchmarks are `exits` and `proportions`.
#
# ### Audit

# %%
display(*audit_tables(sections))
