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

# %% tags=["parameters"]
out = ""  # The folder of runs; outputs/local if empty.

# %%
from IPython.display import display
from slotlib.chapters.elastic import converted, figures, tables
from slotlib.chapters.elastic.highlights import MOST_MEAN_LOOPS, helps_lookups_only
from slotlib.chapters.elastic.model_diagram import ELASTIC
from slotlib.chapters.elastic.tables import gap, verdict

import slotlib
from slotlib.report import (
    Estimate,
    Finding,
    Table,
    Text,
    aside,
    audit_tables,
    claim,
    counted,
    difference,
    each_seed,
    interval,
    measured,
    number,
    other_runs,
    percent,
    rows_where,
)
from slotlib.studies.elastic.loop_effects import SURE, UNSURE

sections = slotlib.load_results("elastic", out)
main, ablations, hops = sections["main"], sections["ablations"], sections["hops"]
baseline, override = main.only("baseline"), main.only("override")
mixed = main.only("override*", "late_*", "conditioned_from_scratch")
headline = mixed + main.only("baseline_*")
K = tables.trained_loops(override)
looking = hops.only("override")
accuracy = {k: tables.accuracy(looking, k).mean for k in (1, K, 2 * K)}
deep_accuracy = tables.accuracy(hops.only("baseline_deep"), 1)
deep_size = hops.only("baseline_deep").fact("parameters").mean / looking.fact("parameters").mean
timed = sections.benchmark("stopping")[0]
pretrained, scan = sections["pretrained"], sections["pretrained_blocks"]
recipes = pretrained.only(*converted.CONTROLS)
most = tables.trained_loops(recipes)
tenfold = sections["tenfold"]
never, gated, looped, varying = map(tenfold.only, ("baseline", "fixed_1", "fixed_4", "override"))
of_loops = gap(gated, looped, 1, 4)
loops_idle = of_loops.max < converted.LEAST_GAIN
loop_gains = " and ".join(number(each, 3) for each in of_loops.values)

# %% [markdown]
# ## Elastic: one model for any number of loops
#
# A looped language model runs some of its layers several times, so it can think for longer without growing. But one that is trained to loop tends
# to be worse, at one loop, than a model that never loops. "One Model to Loop Them All" (Ladhak,
# Acharya, Akle Serano, Sun, Ginsburg and Puvvada, [arXiv:2610.12582](https://arxiv.org/abs/2610.12582)) calls that the **one-loop tax**,
# and reports removing it by mixing numbers of loops, or *depths*, in training. The model is then **elastic**: it runs at any of them.
#
# **The question.** Does that hold for a small model, trained from scratch or pretrained? Where do
# loops start to pay on text, and can each token choose its own depth?

# %% [markdown]
# ### The finding

# %%
above = [converted.above(pretrained, arm, "wikitext", most).mean for arm in converted.CONTROLS]
visible = [converted.smallest_visible(pretrained, arm, "wikitext") for arm in converted.CONTROLS]
on_text = claim(
    converted.misses_the_gain(pretrained),
    f"""**On text we found no gain worth a loop.** We made a pretrained model of 135 million
    parameters elastic in three ways. On WikiText-2, a test set of Wikipedia articles, {most} loops then change its loss by
    {min(above):+.3f} to {max(above):+.3f} nats a token, against the same training with no
    loops. Lower is better. We aimed at a fall of {converted.LEAST_GAIN}, and these runs could have seen one of
    {number(min(visible), 3)} to {number(max(visible), 3)}, depending on which of the three."""
    + aside(
        loops_idle,
        f""" A small model trained from scratch at four loops, in place of one, gains {loop_gains} nats, on
        {counted(len(of_loops), "seed")}. So at this size there is no gain for elasticity to keep, and we cannot test that claim.""",
    ),
)
kept, spent = tables.stopped_within(looking, MOST_MEAN_LOOPS)
saved, depth = tables.time_saved(timed, "hops", MOST_MEAN_LOOPS), tables.trained_loops(looking)
last = tables.accuracy(looking, depth)
on_lookups = claim(
    helps_lookups_only(sections),
    f"""**On a task built to need depth, each loop helps.** In *chained lookups*, such as `c=1, d=c, b=d`, a model must
    give each name's value. One model answers {percent(accuracy[1], 0)} at one loop and {percent(last, 0)} at {depth}
    (by seed: {each_seed(last)}). *Baseline deep*, a model with no loops, as many layers as those run, and {number(deep_size)} times the
    parameters, answers {percent(deep_accuracy)}."""
    + aside(
        len(kept) > 0 and saved.max < 0.15,
        f""" If each token decides when to stop looping, {percent(kept, 0)} of the gain in loss is kept at
        a mean of {number(spent.mean)} loops, but that saves from {percent(saved.min, 0)} to {percent(saved.max, 0)} of the time.""",
    ),
)
Text("\n\n".join(dict.fromkeys([on_text, on_lookups])))

# %% [markdown]
# ### The model

# %%
ELASTIC

# %% [markdown]
# ### The evidence
#
# Loss is in nats a token, on held-out documents, and lower is better. Differences are paired by seed.
#
# A pretrained model keeps its weights frozen. It gets conditioning, and *adapters*: small trainable matrices
# beside its own. The three ways to make it loop, or *recipes*, are:
#
# - *normed*, the source's own. Later loops read the state scaled to unit size, and start with no effect.
# - *midpoint*. Later loops go halfway along the block's last change, and compute that change again from there. They start at a quarter strength.
# - *early midpoint*, the same on layers 4 to 7 of 30. The others loop layers 16 to 19.


# %%
def by_recipe(text, loops):
    above = (converted.above(pretrained, arm, text, loops) for arm in recipes.arms)
    return ", ".join(interval(each) for each in above)


adapted = {
    text: difference(
        *(converted.loss(pretrained.only(arm), text, 1) for arm in ("control", "untrained"))
    )
    for text in converted.TEXTS
}
Finding(
    name="elastic_pretrained",
    title=claim(
        converted.misses_the_gain(pretrained),
        "A pretrained model gains next to nothing from loops",
        "A pretrained model with loops",
    ),
    figure=converted.against_control(pretrained),
    how_to_read="""SmolLM2-135M, trained on WikiText-2's validation text and scored on its test text and on LAMBADA,
    which has passages from novels. Each recipe's
    *control* has the same adapters, conditioning, tokens and tuning, and one loop. *Control longer* trains for about as
    long as *normed* and *midpoint* do. Below zero is better than the control.""",
    takeaway=claim(
        bool(recipes),
        f"""On WikiText-2, the three recipes have a one-loop tax of {by_recipe("wikitext", 1)} nats, where we aimed at
        under {converted.MOST_TAX}. At {most} loops they are {by_recipe("wikitext", most)} above the control.
        *Control longer* is {interval(converted.above(pretrained, "control_longer", "wikitext", 1, "control"))} above it.
        On LAMBADA the recipes are {by_recipe("lambada", most)} above theirs.
        For scale, on one seed the control's training changes the pretrained model's loss by {adapted["wikitext"].mean:+.2f} on WikiText-2,
        and by {adapted["lambada"].mean:+.2f} on LAMBADA, which is another kind of text.""",
    ),
    data=converted.recipe_table(pretrained),
    source=pretrained,
)

# %%
Finding(
    name="elastic_tenfold",
    holds=loops_idle,
    title="Trained from scratch on text, four loops gain next to nothing over one",
    topic="Ten times the tokens",
    figure=figures.lines(
        tables.scores(tenfold).query("loops == 4 or (arm != 'fixed_4' and loops < 4)"),
        "loss",
        height=3.2,
    ),
    how_to_read=f"""Models of {number(never.fact("parameters").mean / 1e6)} million parameters, trained on {number(never.fact("tokens").mean / 1e6, 0)} million tokens of a dictionary, ten times as many as in the main runs. *Fixed 4*
    always trains at four loops, and *override* at the source's mixed depths. *Fixed 1* never loops, but has their learned
    update. The *baseline* is a plain transformer, without it.""",
    takeaway=f"""On {counted(len(never.runs), "seed")}, *fixed 4* is {interval(gap(never, looped, 1, 4))} nats below the baseline. But *fixed 1* is
    {interval(gap(never, gated, 1))} below it with no loop. Over *fixed 1*, the loops gain {loop_gains}, by seed. *Override* is {interval(gap(varying, gated, 1))} above
    *fixed 1* at one loop, and its further loops gain {interval(gap(varying, varying, 1, 4), 4)}.""",
    data=tables.by_loops(tenfold),
    source=tenfold,
)

# %%
hop_tax = gap(looking, hops.only("baseline"), 1)
at_most = {arm: tables.accuracy(hops.only(arm), K) for arm in ("override", "late_conditioned")}
plain = hops.only("baseline_longer", "baseline_deep")
longer_accuracy = measured(hops.only("baseline_longer"), "metrics", "accuracy").mean
Finding(
    name="elastic_hops",
    title=claim(
        tables.falls_with_each_loop(looking, K) and accuracy[K] > longer_accuracy + 0.1,
        "On a task built to need depth, each loop helps",
        "Multi-hop lookup",
    ),
    figure=figures.accuracy_by_hops(looking, plain, K),
    how_to_read="""A sequence weaves chains such as `c=1`, `d=c`, `b=d`, and the model must give each name's value.
    Each link is a *hop*: here c has none, and b has two. We made this task to check that the method works
    where depth must matter. Neither baseline loops. *Baseline longer* has the same layers as *override*, and as much training compute.""",
    takeaway=claim(
        bool(looking and plain),
        f"""*Override*, one model, answers {percent(accuracy[1])} at one loop, and {percent(accuracy[K])} at {K}
        (by seed: {each_seed(at_most["override"])}). Late mixing with conditioning answers
        {percent(at_most["late_conditioned"])}.
        *Baseline longer* answers {percent(longer_accuracy)}. *Baseline deep*, with as many
        layers as {K} loops run, and {number(deep_size)} times the parameters, answers
        {percent(deep_accuracy)}. At one loop, the loss of *override* is
        {interval(hop_tax)} nats above the baseline's, which is {verdict(hop_tax)}.""",
    ),
    source=hops,
)

# %%
steps = [converted.moved(recipes.only(arm), 2) for arm in recipes.arms]
Finding(
    name="elastic_changes",
    title=claim(
        bool(steps) and all(step.max < 0.25 for step in steps),
        "The pretrained model's later loops move its state little",
        "How far each loop moves the state",
    ),
    figure=figures.lines(
        rows_where(recipes, "changes", "loop", "of_state"), "of_state", "loop", 3.2
    ),
    how_to_read="""A model that ignored its later loops would show zero here, and would have no tax either. Each point is
    the length of a loop's step over that of the state, as a median over held-out tokens.""",
    takeaway=claim(
        bool(steps),
        f"""The second loop's step is {", ".join(percent(step, 0) for step in steps)} of the first's, for the three
        recipes in turn. {aside(converted.moved(recipes.only("normed"), 2).max < 0.05, "So the source's recipe all but ignores its later loops here.")}""",
    ),
    source=recipes,
    folded=True,
)

# %%
own_gains = [converted.gain_over_one_loop(recipes.only(arm), "wikitext") for arm in recipes.arms]
by_kind = [
    seeds.mean()
    for arm in recipes.arms
    for seeds in converted.token_gains(recipes.only(arm), "wikitext").values()
]
Finding(
    name="elastic_tokens",
    title="Which tokens gain from the later loops",
    figure=converted.gains_by_token(pretrained, "wikitext"),
    how_to_read=f"""WikiText-2, from one loop to {most} in the same model. A dot is a seed. The model is *sure* where its
    prediction at one loop has an entropy under {SURE} nats, and *unsure* from {UNSURE}.""",
    takeaway=claim(
        bool(by_kind),
        f"""Over all tokens the three recipes gain {", ".join(map(interval, own_gains))} nats. The largest mean gain on any
        kind of token is {number(max(by_kind, default=0), 3)}. The conditioning also differs with k, so
        not all of a gain is the loops' work.""",
    ),
    source=recipes,
    folded=True,
)

# %%
midpoint, half = pretrained.only("midpoint"), (1 + most) / 2
lost, spent = converted.stopped(midpoint, "wikitext", half)
whole_gain = converted.gain_over_one_loop(midpoint, "wikitext")
fixed_lost = difference(*(converted.loss(midpoint, "wikitext", k) for k in (half, most)))
saved = tables.time_saved(sections.benchmark("pretrained_stopping")[0], "text", half)
Text(
    aside(
        len(lost) > 0 and len(saved) > 0,
        f"""**Stopping, in the pretrained model.** All the loops of *midpoint* gain {interval(whole_gain, 4)} nats over its first, on
        WikiText-2. When each token stops by itself, for a mean of {number(spent.mean, 2)} loops, it gives back {interval(lost, 4)} of
        that. Two loops for every token give back {interval(fixed_lost, 4)}. In a benchmark of one seed's model, stopping saves
        from {percent(saved.min, 0)} to {percent(saved.max, 0)} of the decoding time, by the size of the batch.""",
    )
)

# %%
tax, gain = gap(override, baseline, 1), gap(override, override, 1, K)
behind = gap(override, baseline, K, 1)
conditioned = {arm: main.only(arm) for arm in ("late_conditioned", "conditioned_from_scratch")}
late_tax, scratch_tax = (gap(arm, baseline, 1) for arm in conditioned.values())
late_gain, scratch_gain = (gap(arm, arm, 1, K) for arm in conditioned.values())
longer, deep = (gap(baseline, main.only(f"baseline_{arm}"), 1) for arm in ("longer", "deep"))
ignores_loops = max(late_gain.max, scratch_gain.max) < 0.005
extra = (
    conditioned["late_conditioned"].fact("parameters").mean / baseline.fact("parameters").mean - 1
)
best_loop = max(gap(baseline, mixed.only(arm), 1, K).mean for arm in mixed.arms or ["override"])
Finding(
    name="elastic_loops",
    title=claim(
        longer.min > 0 and longer.mean > best_loop,
        "On text, at 0.2 million parameters, loops do not pay with any recipe",
        "Loss at every number of loops",
    ),
    figure=figures.lines(tables.against(headline, baseline).query(f"loops <= {K}"), "above"),
    how_to_read="""The baseline has the same layers and tokens, and never loops. *Baseline longer* trains for as
    long as *override* does, counting the layers that run. *Baseline deep* has as many layers as K loops run. A
    *tilted* arm draws the deepest k most often.""",
    takeaway=claim(
        len(tax) > 0,
        f"""At one loop, *override* is {interval(tax)} nats above the baseline, which is
        {verdict(tax)}. Going to {K} loops gains {interval(gain)}.
        {claim(tables.falls_with_each_loop(override, K), "Each further loop helps.", "Not every further loop helps.")}
        {aside(behind.min > 0, "It stays behind the baseline on every seed.")}

        With conditioning, the tax is {interval(late_tax)} when it is added late ({verdict(late_tax)}),
        and {interval(scratch_tax)} from scratch ({verdict(scratch_tax)}). Their loops gain
        {interval(late_gain)} and {interval(scratch_gain)}.
        {aside(ignores_loops, f"So their later loops do next to nothing, and they have {percent(extra, 0)} more parameters than the baseline.")}
        Training the baseline as long as *override* gains it {interval(longer)}, and giving it more
        layers {interval(deep)}.""",
    ),
    data=tables.by_loops(baseline + headline),
    source=headline,
    folded=True,
)

# %%
further = gap(override, override, 2 * K, K)
Finding(
    name="elastic_beyond",
    title=claim(
        further.min > 0, "Past the trained loops, text gets worse", "Past the trained loops"
    ),
    figure=figures.lines(tables.scores(mixed), "loss"),
    how_to_read=f"No model ran more than {K} loops in training.",
    takeaway=claim(
        len(further) > 0,
        f"""Twice as many loops change the loss of *override* by {interval(further)} nats. On lookup,
        it then answers {percent(accuracy[2 * K])}.""",
    ),
    data=tables.by_loops(mixed),
    source=mixed,
    folded=True,
)

# %%
for task, arm, key in (("lookup", looking, "hops"), ("text", override, "text")):
    saved = tables.time_saved(timed, key, MOST_MEAN_LOOPS)
    kept, spent = tables.stopped_within(arm, MOST_MEAN_LOOPS)
    gains = tables.stopping_gains(arm)
    fixed = gains.query("rule == 'fixed'").groupby("loops").gain.mean().reindex([2, 3])
    display(
        Finding(
            name=f"elastic_stopping_{task}",
            title=f"What is kept when each token stops by itself, on {task}",
            figure=figures.stopping_curves(arm),
            how_to_read="""A small network guesses how much a token's prediction would still change, and stops it
            when that is little. The dashed line gives every token the same number of loops.""",
            takeaway=claim(
                len(kept) > 0,
                f"""From one loop to {K}, *override* gains {interval(gap(arm, arm, 1, K))} nats. At a mean
                of {number(spent.mean, 2)} loops it keeps {percent(kept)} of that (by seed:
                {each_seed(kept)}). Two loops for every token keep {percent(fixed[2])}, and three
                {percent(fixed[3])}. {aside(fixed[2] > 1, f"Two beat {K} here, so shares pass 100%.")}
                {aside(fixed[2] > kept.mean, "So here the stopper adds nothing.")}
                {aside(len(saved) > 0, f"In a benchmark of one seed's model, it saves from {percent(saved.min, 0)} to {percent(saved.max, 0)} of the time, by the size of the batch.")}
                {aside(saved.max < 0.15, "So the skipped loops buy little or no speed.")}""",
            ),
            data=gains,
            source=arm,
            folded=True,
        )
    )

# %%
caches = rows_where(looking, "caches", "cache", "loops", "accuracy")
on_text, on_lookup = (tables.cache_change(arm, "loss") for arm in (override, looking))
whole, flat = (
    Estimate.of(tables.with_cache(looking, cache, "accuracy"))
    for cache in ("per_loop", "last_loop")
)
Finding(
    name="elastic_cache",
    title=claim(
        on_lookup.mean - on_lookup.margin > 1 and flat.max < whole.min,
        f"On lookup at {K} loops, the last-loop cache breaks the model",
        "The last-loop cache",
    ),
    figure=figures.lines(caches.assign(arm=caches.cache), "accuracy"),
    how_to_read="""Decoding keeps the keys and values of earlier tokens for each loop. The last-loop cache keeps only
    those of the last, so its memory does not grow with k. This is *override* on lookup.""",
    takeaway=claim(
        len(on_lookup) > 0 and len(on_text) > 0,
        f"""At {K} loops, that cache adds {interval(on_lookup, 2)} nats on lookup, and takes the right
        answers from {percent(whole)} to {percent(flat)}. On text it adds {interval(on_text)}, where
        all the loops gain {interval(gain)}.""",
    ),
    data=tables.cache_costs(hops),
    source=looking,
    folded=True,
)

# %%
varied = ablations.where(lambda run: run.arm not in ("baseline", "one_loop"))
others = {"late_conditioned": "late_25", "experts_replayed": "experts"}
pairs = [(arm, others.get(arm, "override")) for arm in varied.arms if arm != "override"]
tied = gap(ablations.only("fixed_4"), ablations.only("baseline"), 4, 1)
off_depth = gap(ablations.only("fixed_4"), ablations.only("override"), 1)
shallower, deeper = (
    gap(ablations.only("override_50"), ablations.only("override_0"), k) for k in (1, K)
)
Finding(
    name="elastic_ablations",
    title=claim(
        off_depth.min > 0, "A model of fixed depth is worse away from it", "One change at a time"
    ),
    figure=figures.heat_map(varied, ablations.only("baseline")),
    how_to_read="""Each cell is the mean loss above the baseline's, and blue is better. These models see fewer
    tokens. A number after *override* or *late* is f or rho in percent, and one after *fixed* is the
    only depth that was trained. *Late conditioned* mixes for the last quarter.""",
    takeaway=claim(
        len(off_depth) > 0,
        f"""Trained only at four loops, a model is {interval(off_depth)} nats above *override* at one.
        At its own depth it is {interval(tied)} above the baseline ({verdict(tied)}). Raising f from
        0 to 50% changes the loss by {interval(shallower)} at one loop, and by {interval(deeper)} at {K}.""",
    ),
    data=tables.by_loops(ablations),
    source=ablations,
    folded=True,
)

# %% [markdown]
# ### The strongest control

# %%
specialists = {k: tables.accuracy(hops.only(f"fixed_{k}"), k) for k in range(1, K + 1)}
elastic_at = {k: tables.accuracy(looking, k) for k in specialists}
Finding(
    name="elastic_depths",
    title=claim(
        deep_accuracy.mean >= elastic_at[K].mean,
        "On lookup, a deep model with no loops does at least as well as all the loops",
        "Lookup, beside models of one depth",
    ),
    figure=figures.lines(tables.by_depth(hops, K), "accuracy", height=3.4),
    how_to_read=f"""*Override* is one model at every k. *Trained at that depth* is a looped model for each k, which ran no
    other. *Baseline deep* has the operations of {K} loops, and shares no layers. A dot is a seed.""",
    takeaway=claim(
        all(map(len, specialists.values())),
        f"""From one loop to {K}, *override* answers {", ".join(percent(each, 0) for each in elastic_at.values())}. The models
        trained at each depth answer {", ".join(percent(each, 0) for each in specialists.values())}, and *baseline deep*
        {each_seed(deep_accuracy)} percent, by seed.""",
    ),
    data=tables.seeds_by_depth(hops, K),
    source=hops,
)

# %% [markdown]
# ### Limits
#
# - The source's models of 4 and 30 billion parameters, and their post-training, are beyond
#   this project's machines.
# - The pretrained model had 65,536 tokens to learn its loops from, in windows of 128, and its own weights
#   stayed frozen. Loops may need far more. It is scored on 64 windows of WikiText-2 and 80 passages of LAMBADA.
# - From scratch, our models have under a thousandth of the source's parameters. Text may ask for more
#   parameters first, which loops do not add.
# - Three seeds give intervals wider than most of the published differences between recipes.
# - Our ranks share one process, so we do not measure the time that real workers lose in waiting for the one with most loops.
# - From scratch, conditioning adds parameters, which the baseline lacks. [The costs](#what-it-costs) count them, and those of
#   the *stopper*, the small network that decides when a token stops.
# - The paths for one GPU and for several have never run on a GPU.

# %%
shown = {"main", "ablations", "hops", "pilot", "pretrained", "tenfold"}
display(*other_runs(sections, shown | {"pretrained_blocks", "pretrained_tuning"}))

# %% [markdown] tags=["folded"]
# ### The pretrained model: its block, its tuning and every score
#
# **The block.** With no training, we ran each of twelve blocks as two half steps, on validation text. All of them
# raised the loss, and we took the two that raised it least.
#
# **Tuning.** On one seed and a quarter of the steps, the control and each way to loop got two rates for the
# conditioning. All did best at the lower. Only the control tried a second rate for the adapters, and all took its better one. *Plain*
# later loops, which read the state as it is, did worst and were dropped. The early block took these settings untuned.
# The odds of each k, and the quarter strength, were set beforehand.
#
# **Training.** The first half of the steps run one loop, with no conditioning, and are shared with the control. Then
# a quarter of each batch runs one loop, and the rest two loops or, twice as often, three.
#
# **The smallest visible gain** joins two 95% margins of the difference from the control, as the root of their
# squares: that over seeds, and that over the scored windows or passages. A true gain of that size would be seen
# about half the time. *Untrained* is the converted model before any step, which is the source at every k.

# %%
display(
    Table(converted.score_table(pretrained), title="Loss on the test texts, in nats a token"),
    Table(converted.block_table(scan), title="What looping each block adds to the validation loss"),
    Table(tables.by_loops(sections["pretrained_tuning"]), title="Validation loss in tuning"),
)

# %% [markdown] tags=["folded"]
# ### Paired differences, and every arm on lookup

# %%
on_lookup = [(arm, "override") for arm in hops.only("rule_*", "fixed_*", "*conditioned*").arms]
display(
    Table(tables.effects(ablations, pairs, K), title="Paired differences in loss, on text"),
    Table(tables.effects(hops, on_lookup, K), title="Paired differences in loss, on lookup"),
    Table(tables.by_loops(hops, "accuracy"), "The accuracy on lookup"),
    Table(tables.by_loops(hops), "The loss on lookup"),
)

# %% [markdown] tags=["folded"]
# ### What it costs
#
# The source estimates training time from the layers that run. The formula leaves out the head, and the
# fixed cost of each call. The first table has the CPU time of the main runs, which shared their machine.
# The benchmarks time their rows side by side, with random weights at width 128 and sublayers 2/4/2.

# %%
display(Table(tables.costs(baseline + headline, baseline), title="Training, in the main runs"))
for suite, title in [
    ("depths", "Updates"),
    ("decoding", "Decoding one sequence"),
    ("stopping", "Time saved by stopping, in decoding with the trained models"),
    ("pretrained_stopping", "The same for the pretrained model"),
]:
    rows, whose = sections.benchmark(suite)
    display(Table(rows.drop(columns=["arm", "run"], errors="ignore"), title=f"{title}. {whose}"))
display(
    Table(tables.cache_costs(main), title="What the last-loop cache adds to the loss on text"),
    Table(tables.route_summary(ablations), title="Route replay, in training or only in scoring"),
)

# %% [markdown] tags=["folded"]
# ### Method
#
# **The update.** A loop proposes a candidate $r$, and the state becomes $s + \beta (r - s)$. The learned
# $\beta$ starts at 0.347, so a channel at 1 with a candidate of 3 goes to 1.69.
#
# **Text.** A hash of each document puts it in the training, validation or test part. A byte-level
# tokenizer is learned from training documents. All arms of a seed read the same windows in the same
# order, and arms of one shape start from the same weights.
#
# **Tuning.** The pilot gives the baseline and *override* the same four rates on validation documents,
# and the best of each is the rate of the main runs. The other main arms take that rate untuned, as do the runs on ten times the tokens,
# for which it may be too high. Those pass over their text more than twice. We added *fixed 1* after seeing the other three arms' test scores, and then gave it and *fixed 4* a second seed. Lookup and the ablations have one rate for all arms.
# Sizes and the tilt come from short trials on validation data, which are not stored.
#
# **Ranks.** In one process, ranks are micro-batches whose gradients are averaged. A test holds them
# equal to those of two processes under `torch.distributed`.
#
# **The stopper** learns after the model, from training text. Its target is the divergence between the
# last loop's prediction and this loop's. A token that stops keeps its state, and later loops see keys
# that are computed once from that state. A conditioned model is told that it will run all K loops.
#
# ### Ours beside the published figures
#
# Each figure is the loss above the baseline's. The published ones are of a model with 0.5 billion
# parameters after 300 billion tokens, with K = 5. *Override* and *late conditioned* are main runs here,
# and the others ablations. *Synchronized* is weighted, to draw each k as often as *override* does.

# %%
display(Table(tables.beside_published(main, ablations)))
display(Table(tables.by_loops(sections["pilot"]), "The pilot's validation loss"))

# %% [markdown] tags=["folded"]
# ### Departures from the source
#
# | what | the source | here |
# |---|---|---|
# | Size | 0.5 billion parameters and more, on 300 billion tokens. | As in the table of costs. |
# | Sublayers, and K | 8/14/8, and 5. | 2/2/2 on text and 2/2/0 on lookup, and 4. |
# | Late conditioning | Added to its own checkpoints. | SmolLM2-135M with adapters of rank 8, K = 3, and the plain update `replace`, so that one loop is the source. *Midpoint* is ours. |
# | Ranks | Many GPUs. | Four micro-batches, with the override carried over updates. |
# | Layers, optimizer and conditioning's sizes | Unknown to us. | Llama's layers and AdamW. A code of 32 numbers, and rank 8. |
# | Plain delta's start | Unknown to us. | 0.347, as for adaptive delta. |
# | Experts | A hybrid model of 30 billion parameters. | Two of eight, in the middle block, balanced within each sequence. |
#
# ### How to rerun
#
# From scratch, the text is GCIDE, the dictionary in Debian's `dict-gcide`. Without `--set`, a run needs no corpus.
# The pretrained model reads WikiText-2 (Merity et al.) and LAMBADA (Paperno et al.) from `data/language/`.
#
# ```
# slotlib run elastic --workers 2 --set text=gcide
# slotlib run elastic --workers 2 --set text=gcide --params params/elastic/ablations.yaml
# slotlib run elastic --workers 2 --set text=gcide --params params/elastic/tenfold.yaml
# slotlib run elastic --workers 2 --params params/elastic/hops.yaml
# slotlib run elastic --workers 2 --params params/elastic/pretrained.yaml
# ```
#
# ### Audit

# %%
display(*audit_tables(sections))
