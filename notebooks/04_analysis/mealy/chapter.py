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
import pandas as pd
from IPython.display import display
from slotlib.chapters.mealy import figures, published, summaries, tables, wavefront
from slotlib.chapters.mealy.floors import COMMONEST, LAST_INPUT, floors, in_words
from slotlib.chapters.mealy.model_diagram import LOOPED
from slotlib.chapters.mealy.tables import BAND, chosen_rule

import slotlib
from slotlib.report import (
    Estimate,
    Finding,
    Table,
    Text,
    aside,
    audit_tables,
    by_arm,
    claim,
    each_seed,
    label,
    measured,
    number,
    other_runs,
    percent,
    published_models,
)
from slotlib.studies import mealy
from slotlib.studies.mealy.checks import accuracy, trained_length
from slotlib.studies.mealy.measures.band import LEAD, WARM_UP
from slotlib.studies.mealy.overview import heat_maps

sections = slotlib.load_results("mealy", out)
SECTIONS = ("smoke", "pilot", "main", "controls", "maze", "wavefront", "sizes")
smoke, pilot, main, controls, maze, fronts, sizes = (sections[name] for name in SECTIONS)
FURTHER = ("budgets_32", "causes", "long")
budgets, causes, long = (sections[name] for name in FURTHER)

objectives, short = long.only(*published.TABLE), main.only(*published.TABLE)
final, every, sampled = map(short.only, ("final_only", "all_prefix", "sampled_prefix"))
gated = {"as it is": main.only("plain_gates"), "trained to hold": main.only("hold_trained_gates")}
H, SAFE, TARGET_UPDATES = trained_length(short), "ready and safe", 0.6

computes = accuracy(objectives + short).min >= 0.95
lost, retained = (accuracy(long.only(arm), 2) for arm in ("final_only", "sampled_prefix"))
forgets, retains = lost.max < 0.5, retained.min >= 0.95
further = {arm: accuracy(long.only(arm), 2, 2) for arm in published.TABLE}
further_means = Estimate.of(each.mean for each in further.values())
reach = f"{percent(further_means.min, 0)} to {percent(further_means.max, 0)}"
frozen = {
    d: measured(sampled, "freeze", "endpoint", method="freeze", delay=d) for d in (0, 1, 2, 4)
}
cached = measured(sampled, "freeze", "endpoint", method="cache")
freezing_fails = frozen[0].max < 0.7 and cached.min >= 0.99
guessed = floors(short)

as_it_is, trained = gated.values()


def right_and_updates(model, rule):
    return [chosen_rule(model, rule, column) for column in ("endpoint", "updates")]


held, updates = right_and_updates(trained, SAFE)
banded, band_updates = right_and_updates(as_it_is, BAND)
gates_hold = held.min >= accuracy(sampled).max - 0.01 and updates.max < 0.8
band_wins = band_updates.max < updates.min and banded.mean >= held.mean - 0.01

front, front_times = fronts.only("band"), sections.benchmark("wavefront")[0]
LONG, reached = wavefront.longest(front), wavefront.at_longest(front)
far_still = fronts.only("still_table_far")
growth = wavefront.timed(front_times, "times the shortest", LONG)
follows = reached.min >= 0.99 and growth.max <= 12

# %% [markdown]
# ## Mealy: computing, retaining and reusing
#
# A **Mealy machine** is a table. Each row says: in this state, this input leads to that state and
# gives that output. A model is shown a machine that it has never seen, a start state and $H$
# inputs, and must name the state and the output after them. Such a sequence is a **trace**, and each input has a **position** in it.
#
# A **looped transformer** applies one small block again and again, and learns to take one step of
# the machine in each loop. The source of this study, "Learning to Compute Is Not Learning to Retain
# or Reuse in Looped Transformers" (Zhou, Zhang, Huang, Li, Chen and Wang, [arXiv:2610.19768](https://arxiv.org/abs/2610.19768)), asks
# three things of such a model. Does it **compute** the answer? Does it **retain** that answer when
# the loops go on? Can a finished position be **reused**: *frozen*, so that it is no longer updated, or moved into another run?
#
# **The question.** The source's freezing still runs every block, so it saves nothing. Can a model
# learn when a position is safe to freeze, and then *hold* it: really stop working on it? And can it follow a
# trace far longer than any that it was trained on?

# %% [markdown]
# ### The finding

# %%
Text(
    claim(
        computes and forgets and retains and freezing_fails and gates_hold and band_wins,
        f"""**It can learn when to hold, but a fixed schedule saves more.** The three skills come apart as published,
        in a model of {number(sampled.fact("parameters").mean, 0)} parameters. After twice the trained loops,
        {percent(lost, 0)} of answers are right if training scored only the last position (*final only*), and
        {percent(retained)} if it scored a random one (*sampled prefix*).

        Freezing a position as
        soon as its answer is right breaks the run. After a short further training, *gates*, small learned switches,
        hold it later, and get {percent(held)} right with {percent(updates, 0)} of the position updates. A fixed
        schedule with no gates and no further training, the *untrained band*, gets {percent(banded)} with
        {percent(band_updates, 0)}, a saving that we counted and did not time. A guess from the machine's table and
        the last input alone gets {percent(guessed[LAST_INPUT])}.""",
    )
    + aside(
        follows,
        f"""\n\n**Updating one position in each loop takes it to {LONG:,} inputs.** Trained on {trained_length(front)} inputs, such a model,
        the *band*, is right on {percent(reached)} of those long traces, in linear time. Guessing each machine's
        commonest answer gets {percent(wavefront.at_longest(front, "commonest"), 0)}. We supply that schedule, which
        makes the model a plain recurrent network that attends to its table. *Still table*, a control that updates every position
        but never the vectors of the table and the start, gets {percent(wavefront.at_longest(far_still), 0)} at
        {wavefront.longest(far_still):,} inputs.""",
    )
)

# %% [markdown]
# ### The model

# %%
LOOPED

# %% [markdown]
# ### The evidence
#
# An answer is right when its state and its output both are. $A(H,r)$ is the accuracy at the last of
# $H$ positions after $r$ loops, and $T(H,r)$ needs every position right. A random machine soon forgets its
# start, so chance is too low a floor. The *commonest answer* is the likeliest given a machine's table alone,
# and the *guess from the last input* the likeliest given the table and that input.

# %%
keeping = accuracy(long.only("all_prefix", "sampled_prefix", "matched_exit"), 2)
Finding(
    name="mealy_retention",
    title=claim(
        computes and forgets and keeping.min >= 0.95,
        "All four objectives compute, and one loses its answer under more loops",
        "Accuracy by loop",
    ),
    figure=figures.retention(objectives, with_whole=True),
    how_to_read=f"""Training never ran past loop {H}, the grey line, except for matched exit's few more. These are the *long* runs, of about
    {number(round(objectives.fact("steps").mean, -2), 0)} updates. Freezing, reuse and holding are tested on *short* runs of the same objectives, of about {number(round(short.fact("steps").mean, -2), 0)}.""",
    takeaway=claim(
        computes and forgets and retains,
        f"""At loop {H} the lowest of all runs has {percent(accuracy(objectives).min)}. At loop
        {2 * H}, final only has fallen to {percent(lost)}, while the lowest seed of
        sampled prefix has {percent(retained.min)}. Both are trained on one answer a trace.
        Here {in_words(guessed)}. On [traces of twice the length](#mealy_extrapolation), the objectives get {reach}.""",
    ),
    data=summaries.results_table(objectives),
    data_title="Every score, beside the published one",
    source=objectives,
)

# %%
Finding(
    name="mealy_freeze",
    holds=freezing_fails,
    title="A right answer can be cached at once, but its vector cannot be frozen at once",
    topic="Freezing",
    figure=figures.freezing(short),
    how_to_read="""From loop k + d on, position k keeps the vector that it had then. The last position is read at
    loop H + d. A cache instead stores each answer at loop k, and lets the model run on. Final
    only loses its answer after loop H even when nothing is frozen.""",
    takeaway=claim(
        frozen[4].min > 0.95,
        f"""For sampled prefix the cache gives {percent(cached)}. Freezing at the same moment gives
        {each_seed(frozen[0])} percent by seed, where the source has
        {percent(published.FREEZE["sampled_prefix"][0])} and the commonest answer gets
        {percent(guessed[COMMONEST])}. After 1, 2 and 4 more loops it gives {percent(frozen[1])},
        {percent(frozen[2])} and {percent(frozen[4])}. So later positions depend on how a vector
        changes after its answer is right.""",
    ),
    data=summaries.grouped(
        short, "freeze", "endpoint", ["delay"], published.FREEZE, method="freeze"
    ),
    source=short,
)

# %%
everywhere, still = fronts.only("updates_all"), fronts.only("still_table")
learned, dear = fronts.only("gate_*"), fronts.only("gate_dear")
faster = wavefront.timed(front_times, "times faster than all", 256)
gate_updates = wavefront.at_longest(learned, "updates")
found = sum(each < 2 for each in gate_updates.values)
Finding(
    name="mealy_wavefront",
    holds=follows,
    title=f"The band follows a machine for {LONG:,} inputs",
    topic="Long traces",
    figure=wavefront.by_length(fronts),
    how_to_read=f"""The test machines have 3 to 8 states and 2 to 4 kinds of input. Each input permutes the states, so an
    error never heals. In every model a position sees only the table and the position before it. Training has at most
    {trained_length(fronts)} inputs of random machines. In loop k the *band* updates position k alone. *Updates all* has no
    schedule. *Still table* updates every input's position too, but like the band it never updates the table or the start.
    Nor does a *gate*, which learns what else to update, and pays a cheap or a dear price for each update.""",
    takeaway=claim(
        bool(everywhere and still and dear),
        f"""At {LONG:,} inputs the band gets {each_seed(reached)} percent right, by seed. That takes {number(growth.min)} to
        {number(growth.max)} times as long as 100 inputs, and {number(wavefront.memory_growth(front_times), 2)} times the working memory. At 256 inputs
        it is {number(faster.min, 0)} times as fast as updating every position for one trace, and {number(faster.max, 0)} for a batch.

        At {wavefront.longest(everywhere)} inputs, *updates all* gets {percent(wavefront.at_longest(everywhere), 0)} and *still table*
        {percent(wavefront.at_longest(still), 0)}.
        At {wavefront.longest(far_still):,}, *still table* gets {each_seed(wavefront.at_longest(far_still))} percent by seed.
        {aside(reached.min > wavefront.at_longest(far_still).max and wavefront.at_longest(still).min > 0.9 > wavefront.at_longest(everywhere).max, "So leaving the table and the start alone gives most of the reach, and the band adds the rest, and the speed.")}
        The gates get {percent(wavefront.at_longest(learned))} at {wavefront.longest(learned)} inputs. **They find a schedule as thin as the band's, under two updates a
        position, in {found} of {len(gate_updates)} runs.** The most that one makes is {number(gate_updates.max, 0)}. Their saving is counted, and not timed.""",
    ),
    data=wavefront.table(fronts),
    source=fronts,
)

# %%
Finding(
    name="mealy_wave",
    title=claim(
        computes and accuracy(final, of="whole").max < 0.05,
        "The answer travels as a wave, and final only does not keep what lies behind it",
        "Accuracy by position and loop",
    ),
    figure=heat_maps(
        {label(a): tables.position_by_loop(main.only(a), "clean") for a in short.arms}
    ),
    how_to_read="Loops run down and positions across. Dark is right; seeds are averaged.",
    takeaway=claim(
        computes and accuracy(final, of="whole").max < 0.05,
        f"""Final only is right at position k in loop k on
        {percent(measured(final, "positions", "frontier", length=H))} of answers. The shorter traces
        of its training ask for that. Yet it has every position right at once on {percent(accuracy(final, of="whole"))}
        of traces.""",
    ),
    data=summaries.grouped(short, "positions", "frontier", ["length"], length=H),
    source=short,
    folded=True,
)

# %%
with_baselines = tables.budgets_and_baselines(sections)
nothing, budgeted = accuracy(budgets.only()), trained_length(with_baselines)
later = {arm: accuracy(with_baselines.only(arm), 2) for arm in with_baselines.arms}
slack, jitter, progressive = (later.get(a, nothing) for a in ("slack_4", "jitter_8", "progressive"))
no_spare = accuracy(with_baselines.only("final_only"), 3)
spare = accuracy(with_baselines.where(lambda run: run.settings["budget"] != "exact"), 3)
cut = with_baselines.only("progressive")
unfinished = sum(length < budgeted for length in cut.fact("length_reached").values)
spare_helps = spare.min > no_spare.max and jitter.min > slack.max
slow_but_learns = progressive.min > 0.6 and unfinished > 0
Finding(
    name="mealy_budgets",
    holds=spare_helps and slow_but_learns,
    title="Spare loops in training improve retention, and progressive training is slow to learn",
    topic="Loop budgets",
    figure=figures.retention(with_baselines),
    how_to_read=f"""These runs have the short training at H={budgeted}, and supervise the last position. *Slack* exits a fixed number of loops
    after H, *jitter* up to that many, *random 2x* up to H later, and *double* at 2H, so the last two train on loop 2H.
    *Progressive* draws its exits as matched exit does, but passes no gradient through the early loops. No arm trains on loop 3H.
    We first ran these budgets at H=16, with `budgets.yaml`, and have not kept those runs.""",
    takeaway=f"""At loop {3 * budgeted}, final only keeps {percent(no_spare)}, and the runs with spare loops {percent(spare)} on average,
    the lowest of them {percent(spare.min)}. At loop {2 * budgeted}, jitter has {each_seed(jitter)} percent by seed, and slack 4 has
    {each_seed(slack)}. That is the source's order, but the source has slack 4 at {percent(published.KEPT["slack_4"], 0)}, and our seeds
    differ too much to settle the lead.

    In the source, two of three progressive seeds never pass 60%. Ours have {each_seed(progressive)} percent at loop {2 * budgeted}, against
    {each_seed(later.get("matched_exit", nothing))} for matched exit. But it learns slowly: {unfinished} of its {len(progressive)} seeds had not reached the full
    length when training stopped at {number(cut.fact("steps").max, 0)} updates, and matched exit needed {number(with_baselines.only("matched_exit").fact("steps").mean, 0)}. At this length
    {in_words(floors(with_baselines))}.""",
    data=by_arm(with_baselines, summaries.budget),
    source=with_baselines,
    folded=True,
)

# %%
paced = with_baselines.only("final_only", "slack_8", "jitter_8", "double")
tau = tables.last_arrival(with_baselines.only("double"))
arrived = tau[tau > 0]
slow = min(arrived, default=0) >= 1.6 * budgeted
Finding(
    name="mealy_pace",
    holds=slow,
    title="Given twice the loops, it takes almost twice as long",
    topic="Pace",
    figure=figures.arrival(paced),
    how_to_read="""tau(k) is the first loop at which the state and the output of position k are each right on 99%
    of traces. A position that never gets there has no dot, and its tau is given as 0.""",
    takeaway=f"""Under the double budget the last of {budgeted} positions arrives at loop
    {", ".join(number(loop, 0) for loop in arrived)}, in the {len(arrived)} of {len(tau)} seeds in which it gets to 99%.
    The source has {2 * budgeted - 1}.""",
    source=paced,
    folded=True,
)

# %%
early = measured(sampled, "freeze", "endpoint", method="prefix", prefix=H // 4)
breaks_later = freezing_fails and early.mean < cached.mean - 0.1
Finding(
    name="mealy_freeze_maps",
    holds=breaks_later,
    title="Freezing the early positions derails the later ones",
    topic="Where freezing fails",
    figure=heat_maps(
        {
            "clean": tables.position_by_loop(sampled, "clean")[:H],
            "frozen at loop k": tables.position_by_loop(sampled, "freeze"),
        }
    ),
    how_to_read="Sampled prefix, without and with freezing.",
    data_title="With only the first positions frozen",
    takeaway=f"""Freezing only the first {H // 4} positions is enough to bring the last one down to
    {each_seed(early)} percent, by seed.""",
    data=summaries.prefix_freezes(short),
    source=short,
    folded=True,
)

# %%
swapped = {a: measured(sampled, "swap", "exact", swapped=True, age=a) for a in (0, 1, 4)}
unswapped = measured(sampled, "swap", "exact", swapped=False)
transplants = swapped[0].min >= 0.99 and unswapped.max < 0.01 and swapped[4].max < 0.2
Finding(
    name="mealy_swap",
    holds=transplants,
    title="A state can be transplanted, but only while it is fresh",
    topic="State swaps",
    figure=figures.aged_source(short),
    how_to_read=f"""Two traces share a machine and differ in their first c={H // 4} inputs. The source's vector at
    position c replaces the base's, a loops after it was solved. Every later answer, read at loop
    k + a, must then follow from the source's state. Pairs count only where that changes an answer.""",
    takeaway=f"""For sampled prefix, {each_seed(swapped[0])} percent of suffixes are exact (by seed, of
    {number(measured(sampled, "swap", "pairs").mean, 0)} pairs), against {percent(unswapped)} with
    no swap. One loop later it is {percent(swapped[1])}.""",
    data=summaries.grouped(short, "swap", "exact", ["age"], published.AGED_SOURCE, swapped=True),
    source=short,
    folded=True,
)

# %%
heeded = measured(sampled, "receiver", "match", condition="late aged")
ignored = transplants and heeded.max < 0.05
Finding(
    name="mealy_swap_maps",
    holds=ignored,
    title="After a late swap, the later answers do not follow",
    topic="Swaps in time",
    figure=heat_maps(
        {f"swapped at loop c + {a}": tables.position_by_loop(sampled, f"swap {a}") for a in (0, 4)},
        "follows the source",
    ),
    how_to_read="""Sampled prefix. Dark is an answer that follows the source, among those where the source and
    the base differ. Until the wave reaches a position, its answer can agree with the source by
    luck. The left run ends four loops sooner.""",
    takeaway=f"""Four loops late, {percent(swapped[4])} of suffixes follow the source. In the next test, at
    position {H // 2}, even the very next answer follows on {percent(heeded)} of pairs.""",
    data=summaries.grouped(sampled, "swap", "at_exit", ["swapped", "age"]),
    source=sampled,
    folded=True,
)

# %%
match = summaries.split_by(every, "receiver", "match", "condition")
both, late, alone, aged = (
    Estimate.of(match.get(name, ()))
    for name in ("fresh + reset", "late fresh", "reset alone", "aged + reset")
)
needs_both = both.min > max(late.max, alone.max, aged.max) + 0.2
Finding(
    name="mealy_receiver",
    holds=needs_both,
    title="Reuse needs a fresh source and a receiver that still waits",
    topic="Receiver reset",
    figure=figures.bars(
        match, "next answer follows the source", as_published=published.RECEIVER, arm="all_prefix"
    ),
    how_to_read=f"""All prefix. At loop {H // 2 + 4}, position {H // 2} gets a source from loop {H // 2} (fresh) or
    from that same loop (aged). A reset puts position {H // 2 + 1} back to its own vector of loop
    {H // 2}. That position is read one loop later.""",
    takeaway=f"""A fresh source alone gives {percent(late)} and a reset alone {percent(alone)}. Together
    they give {percent(both)}, an interaction of {number(100 * tables.interaction(every).mean)} points.
    An aged source with the reset gives {percent(aged)}.""",
    data=summaries.beside(match, "condition", published.RECEIVER),
    source=every,
    folded=True,
)

# %%
rescued = summaries.rescues(final)
errors = measured(final, "first_error", "errors")
earlier, last, pair = (Estimate.of(rescued.get(reset, ())) for reset in ("H-1", "H", "both"))
mends = pair.min >= 0.95
Finding(
    name="mealy_first_error",
    holds=mends,
    title="Resetting the last two positions undoes the first error",
    topic="The first error",
    figure=figures.bars(
        rescued, "first errors rescued", as_published=published.RESCUED, arm="final_only"
    ),
    how_to_read="""Final only, on traces that are right at loop H and wrong at H + 1. After loop H, position
    H - 1, position H or both go back to their vectors of loop H - 1.""",
    takeaway=f"""Of {number(sum(errors.values), 0)} such errors, resetting position H - 1 rescues
    {percent(earlier)}, position H {percent(last)}, and
    both {percent(pair)}. Resetting both nearly repeats loop H, which was
    right, so it shows only that the drift of the other positions does no harm in that one loop.""",
    data=summaries.beside(rescued, "reset", published.RESCUED),
    source=final,
    folded=True,
)

# %%
theirs = {arm: published.score(arm, "A(2H,2H)") for arm in further}
ranked = [
    f"{label(arm)} has {each_seed(further[arm])} ({percent(theirs[arm], 0)} published)"
    for arm in sorted(further, key=lambda arm: -further[arm].mean)
]
far = floors(objectives, 2)
Finding(
    name="mealy_extrapolation",
    holds=computes and all(each.mean > far[LAST_INPUT] for each in further.values()),
    title="Given more loops, every objective solves most traces of twice the length",
    topic="Longer traces",
    figure=figures.extrapolation(objectives),
    how_to_read=f"Traces of {2 * H} inputs. The floors are those of the last position.",
    takeaway=f"""In percent of A({2 * H},{2 * H}), by seed, {"; ".join(ranked)}. At this length {in_words(far)}.""",
    data=by_arm(objectives, summaries.further),
    source=objectives,
    folded=True,
)

# %%
before, longer, wider, stilled = (
    accuracy(causes.only(arm), 2, 2)
    for arm in ("as_it_is", "more_updates", "source_width", "still_table")
)
too_short = longer.min > max(before.max, wider.max, stilled.max) + 0.1
early_stop = [accuracy(short.only(arm), 2, 2).mean for arm in published.TABLE]
tried = {
    f"{label(arm)}, {name}": own.only(arm)
    for arm in published.TABLE
    for name, own in (("short", short), ("long", objectives))
}
tried |= {f"H={trained_length(causes)}: {label(arm)}": causes.only(arm) for arm in causes.arms}
Finding(
    name="mealy_causes",
    holds=too_short and max(early_stop) < further_means.min,
    title="Longer traces need training that goes on after the trained length is mastered",
    topic="Short and long training",
    figure=figures.bars(
        {name: tables.score(own, "A(2H,2H)") for name, own in tried.items()},
        "last position right at twice the length",
        as_published={f"{label(arm)}, long": score for arm, score in theirs.items()},
        guesses={name: floors(own, 2) for name, own in tried.items()},
    ),
    how_to_read=f"""The upper bars are the four objectives at H={H}, on test machines. We first looked for the cause in the lower ones: sampled prefix at
    H={trained_length(causes)}, on validation machines. *More updates* goes on at the full length. *Source width* has the source's width, heads and MLP. *Still table* never updates the table or the start.""",
    takeaway=f"""The short runs stop soon after they have mastered the trained length. At twice that length their objectives get {percent(min(early_stop), 0)} to
    {percent(max(early_stop), 0)}, and with the long training {reach}.

    At H={trained_length(causes)}, short training gives {each_seed(before)} percent by seed. After {number(causes.only("more_updates").fact("steps").mean, 0)} further updates the same models get
    {each_seed(longer)}. The source's width gives {percent(wider, 0)} (one seed), and a still table {percent(stilled, 0)}.""",
    data=by_arm(tried, summaries.further),
    source=causes + short + objectives,
    folded=True,
)

# %%
mixed, permuted = controls.only("mixed_sizes"), controls.only("permutations")
by_size, levels = summaries.by_machine(mixed, permuted)
general = accuracy(mixed).min >= 0.95 and accuracy(permuted).min >= 0.95
Finding(
    name="mealy_machines",
    holds=general,
    title="Larger machines are learned, and so are those that never forget",
    topic="Other machines",
    figure=figures.bars(by_size, "last position right at loop H", guesses=levels),
    how_to_read=f"""One model a seed serves all six sizes, at H={trained_length(controls)}. A random machine soon
    forgets its start, so its last few inputs could give the answer away. In a permutation machine
    every input matters.""",
    takeaway=f"""The mix of sizes reaches {percent(accuracy(mixed))} and permutation machines
    {percent(accuracy(permuted))}. On the latter, {in_words(floors(permuted))}. There a
    swap is exact on {percent(measured(permuted, "swap", "exact", swapped=True, age=0))} of pairs,
    and every later state must change for that.""",
    data=summaries.machines(by_size, levels),
    source=(mixed + permuted),
    folded=True,
)

# %%
larger = sizes.only(*published.TABLE)
if larger:
    solved, kept = ({arm: accuracy(larger.only(arm), n) for arm in larger.arms} for n in (1, 2))
    keepers = accuracy(larger.only("all_prefix", "sampled_prefix", "matched_exit"), 2)
    display(
        Finding(
            name="mealy_sizes",
            title=claim(
                solved.get("final_only", nothing).min >= 0.9
                and kept.get("final_only", nothing).max < keepers.min,
                "With up to 8 states too, final only finds its answer and then loses it",
                "The objectives on larger machines",
            ),
            figure=figures.retention(larger, with_whole=True),
            how_to_read=f"""One model serves 4, 6 and 8 states with 2 and 4 inputs, at H={trained_length(larger)}. Lines are means
            over those six sizes.""",
            data_title="Each size, after H loops and after 2H",
            takeaway=f"""After H loops, and then 2H: {"; ".join(f"{label(arm)} {percent(solved[arm])} and {percent(kept[arm])}" for arm in kept)}.
            Here {in_words(floors(larger))}.""",
            data=summaries.by_size(larger),
            source=larger,
            folded=True,
        )
    )

# %%
clean = {size: measured(maze, "maze", "solved", size=size, method="clean") for size in (9, 33)}
stopped = {
    d: measured(maze, "maze", "solved", size=9, method="freeze", delay=d) for d in (0, 4, 16)
}
maze_agrees = clean[9].min >= 0.95 and stopped[0].max < 0.5
Finding(
    name="mealy_maze",
    title=claim(
        maze_agrees and stopped[4].max < 0.9,
        "Freezing on arrival breaks a maze solver too, and for longer than in the source",
        "The maze check",
    ),
    figure=figures.mazes(maze),
    how_to_read="""A recurrent convolutional network marks the path through a maze. A pixel arrives at its last
    change of prediction in a clean run. A maze counts as solved when every pixel is right.""",
    takeaway=claim(
        maze_agrees,
        f"""Left alone it solves {each_seed(clean[9])} percent of 9×9 mazes, by seed. Frozen on arrival
        it solves {percent(stopped[0])}. Frozen 4 iterations later it solves {percent(stopped[4])},
        where the source has all of them, and 16 later {percent(stopped[16])}. Of 33×33 mazes it
        solves only {each_seed(clean[33])} percent even when left alone, so they test little.""",
    ),
    data=summaries.grouped(maze, "maze", "solved", ["size", "method", "delay"]),
    source=maze,
    folded=True,
)

# %% [markdown]
# ### The strongest control

# %%
confident = chosen_rule(trained, "confidence", "endpoint")
untrained, untrained_updates = right_and_updates(as_it_is, SAFE)
delayed, delayed_updates = right_and_updates(trained, "fixed delay")
plain_delayed, plain_delayed_updates = right_and_updates(as_it_is, "fixed delay")
held_band, held_band_updates = right_and_updates(trained, BAND)
Finding(
    name="mealy_holding",
    holds=gates_hold and band_wins,
    title="Learned gates skip work, but an untrained schedule skips more",
    topic="Holding",
    figure=figures.halting(gated, TARGET_UPDATES),
    how_to_read=f"""A held position is not updated, and attention reuses its keys and values. Each line is a rule for
    when to hold, at five settings; up and left is better. The left panel has the sampled prefix model *as it is*. The right has it *trained to hold*:
    trained further, with positions held. *Fixed delay* holds position k after loop
    k + d. The *untrained band* also holds it while it waits: it is updated in loops 1 to {WARM_UP}, and from
    loop k - {LEAD} to k + d. Both are told k and the loop. The others see only the vector: the *confidence* of its answer, or
    learned gates that say whether the answer is *ready*, and whether the vector is *safe* to hold. The numbers below
    are at the setting that validation machines chose: the cheapest within half a point of
    never holding, or else the most accurate.""",
    takeaway=f"""Trained to hold, the model with both gates gets {each_seed(held)} percent right by seed, on
    {each_seed(updates)} percent of the updates, where we aimed at {percent(TARGET_UPDATES, 0)}. The untrained band on the model as it is gets
    {each_seed(banded)} on {each_seed(band_updates)}, and on the one trained to hold
    {each_seed(held_band)} on {each_seed(held_band_updates)}. A fixed delay gets
    {percent(delayed)} on {percent(delayed_updates, 0)} of the updates after the further training,
    and {percent(plain_delayed)} on {percent(plain_delayed_updates, 0)} without it. The gates
    without it get {percent(untrained)} on {percent(untrained_updates, 0)}. Holding by
    confidence gets {percent(confident)}. For scale, {in_words(guessed)}.""",
    data=summaries.halting(gated),
    source=trained,
)

# %% [markdown]
# ### Limits
#
# - Three seeds give wide intervals, and the traces of one machine are not independent. The long runs were not frozen or swapped.
# - The gates and the fixed delay skip no work before a position's turn, so they need over half the
#   updates. The gates were never taught to pause and go on again, as the untrained band does.
# - A band works because position k is solved in loop k. It says nothing of tasks with no such order.
# - The trained band has twice the width of the other models, and its controls were scored on fewer machines: *still table* on
#   24 traces a seed at 1,000 inputs, and the others only to 128 inputs. Its recipe came from trials on the band alone; the gates' two prices were not tuned. *Still table*
#   was added once the gates' test scores had been seen.
# - Updates count the inputs' positions. In holding, the table and the start are always updated. Under the trained
#   band or a gate they never are.
# - Speed was measured on one seed and one CPU thread, while the other core was busy.
# - The model was trained further to hold, and the one that it is compared with was not.
# - The scoreboard counts a published score as reached if ours is within ten points of it, and a
#   published lead as absent if ours is under five, both by the interval over seeds. We set these
#   margins after the runs.
# - Our runs used a CPU. The CUDA path has never run on a GPU, and the source's sizes have
#   run only for a few steps.

# %%
display(*other_runs(sections, SECTIONS + FURTHER))

# %% [markdown] tags=["folded"]
# ### A worked example
#
# This machine counts up or down modulo 4, and says whether it wrapped around. It is a model-written
# illustration, not a sample. Each column is a position, each row a loop, and each cell a model's
# answer as state/output. Blue is right. The models are the first seeds of two arms below.

# %%
counter = mealy.parse_machine("""
    0 up -> 1 no;  1 up -> 2 no;  2 up -> 3 no;  3 up -> 0 yes
    0 down -> 3 yes;  1 down -> 0 no;  2 down -> 1 no;  3 down -> 2 no
""")
for name in ("mealy-final-only", "mealy-sampled-prefix"):
    if name in published_models("mealy"):
        display(mealy.run(name, counter.trace("up up down up up up down down"), loops=12))

# %% [markdown] tags=["folded"]
# ### The speed of holding, and of the band

# %%
speeds, timed_on = sections.benchmark("holding")
if len(speeds):
    display(
        Text(f"""
            This is the first seed of the model trained
            to hold, timed against making every update. Under 1 is slower. The row of the source's
            width has random weights, and replays the small model's decisions. The untrained band is not timed:
            our code for it does the held work and throws it away. {timed_on}
        """),
        Table(speeds.round(2), title="Holding, against making every update"),
    )
if len(front_times):
    title = (
        f"The first seed's band, by the length of the trace. {sections.benchmark('wavefront')[1]}"
    )
    display(Table(front_times, title=title))

# %% [markdown] tags=["folded"]
# ### Method
#
# **The model.** $X^0 = 0$ and $X^r = \mathrm{Block}(X^{r-1} + E(x))$, with two pre-norm layers in the
# block and no position or loop embedding. A row of the table is one token, the sum of four
# embeddings. Rows attend only to rows, so the traces of a machine share that work. The start and the
# inputs attend to the rows and, causally, to each other.
#
# **The machines.** Each draws its names from a pool of eight for states and four for inputs, and has
# its rows shuffled. A hash of its structure, the same under any renaming, puts it in the training,
# validation or test set. So no test machine is trained on, under any names.
#
# **Training.** The length starts at 1, and grows by one whenever accuracy at the earliest exit
# reaches 95%. Half the batches are shorter. Muon trains the block's matrices and Adam the rest, at
# rates that fall as $1/H$ from $H=4$. Every objective gets the same rates. The short runs all take the same number of steps at the
# full length, and the long runs go on there to the same number in all. The recipe was chosen in pilots. The further training for holding is no
# clean test. Its recipe changed twice after test scores were seen: it gained batches with nothing
# held, and a quarter of the rates, since the training loss of one seed had spiked.
#
# **Holding.** A held position keeps its vector, the first layer's keys and values of that vector, and
# the second layer's from its last update. The start and the table stay live. *Trained to hold* continues the sampled-prefix model with all positions
# supervised, and position k held after loop k + 1, k + 2 or never. Then the transformer is fixed, and a small
# network learns two gates from one position's vector, with no sight of k or the loop. *Ready* is
# taught whether the answer is right. *Safe* is taught whether every answer from there on came out
# right when positions were held at that delay; a vector from before its turn is labelled unsafe.
# The untrained band's delay is chosen on validation machines, like the other rules' settings. Its other two
# numbers were not: they come from a first probe, made after test scores had been seen.
#
# **What was run again.** The gates of seeds 1 and 2 were first fitted on batches drawn with seed 0's
# random numbers, and have been fitted again. That needed their transformers, whose weights had not
# been kept, so sampled prefix and its further training were repeated on those two seeds. Each repeat
# matched the stored training log at every stored step, and the stored scores of those arms stand.
# Seed 0 was not affected, and was scored again from the published weights to add the untrained band. Its gates
# for the model as it is had not been kept either, so they were fitted again on the same batches; they
# rounded differently, and their scores moved a little. Nothing else was run again.

# %%
if sampled:
    s = sampled.runs[0].settings
    display(
        Text(f"""
            **Sizes.** The width is {s["width"]}, with {s["heads"]} heads and an MLP of {s["mlp_width"]}.
            A batch has {s["batch_machines"]} machines with {s["batch_traces"]} traces each. Every score
            is over {s["eval_machines"]} test machines with {s["eval_traces"]} traces each.
        """)
    )
shown = (main, long, budgets, controls, causes, fronts, maze, larger)
costs = [
    by_arm(own, summaries.training).assign(section=own.runs[0].section) for own in shown if own
]
display(Table(pd.concat(costs or [pd.DataFrame()]), "Steps and time of each arm"))
for name, stage in (("smoke", smoke), ("pilot", pilot)):
    if stage:
        display(Table(stage.summary(), f"The {name} stage. {stage.source}"))

# %% [markdown] tags=["folded"]
# ### Ours beside the published figures
#
# The published column is the source's, from a wider model after 132,000 updates. The other published
# figures stand as crosses in the figures above.

# %%
for own, title in ((objectives, "The long runs"), (short, "The short runs")):
    display(Table(summaries.results_table(own), title), Text(own.source))

# %% [markdown] tags=["folded"]
# ### Departures from the source
#
# | what | the source | here |
# |---|---|---|
# | Size | Width 128, 4 heads, MLP 512, 132,000 updates. | The sizes above, and a few thousand updates. |
# | Machines | 4, 6 or 8 states and 2 or 4 inputs. | 4 states and 2 inputs, except in the mixed-size arms. Those continue a model of the small size, and have one size in a batch. |
# | Length | 32 throughout. | 32 for the four objectives, the other budgets and holding; 16 for the larger machines and the controls. |
# | Tokens and optimizer | Unknown to us. | Ours, as under Method. |
# | Extra loops | 4 or 8. | At most half the current length, until the curriculum ends. |
# | Exit loops | Drawn. | Drawn once for a batch. Matched exit at H=32, and on the larger machines, takes the mean of its loss over all draws, since a draw so rarely falls on loop H. Progressive draws one pair, so it and matched exit share their draws only at H=16. |
# | Freezing in a larger block | Also at width 512 with four layers. | Not run. `published_size.yaml` has that arm. |
# | Mazes | 32 of each size. | A small network of our own, trained with Muon, a pixel for each cell or wall, the progressive loss, and more of the 9×9 mazes. |
#
# ### How to rerun
#
# ```
# slotlib run mealy --stage smoke
# slotlib run mealy --seeds 1 --workers 2
# slotlib run mealy --workers 2 --params params/mealy/long.yaml
# ```
#
# The other files in `params/mealy` run in the same way. `notebooks/explore/mealy.py` takes a machine of
# your own, and applies any intervention to it.
#
# ### Audit

# %%
display(*audit_tables(sections))
