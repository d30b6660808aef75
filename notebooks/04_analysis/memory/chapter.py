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
from functools import cache

from IPython.display import display
from slotlib.chapters.memory import abstaining, figures, households, tables
from slotlib.chapters.memory import highlights as digest
from slotlib.chapters.memory.comparisons import compare, success_bars
from slotlib.chapters.memory.households import ahead_of
from slotlib.chapters.memory.model_diagram import CURATOR
from slotlib.chapters.memory.tables import lead, name_of, named, points

import slotlib
from slotlib.report import (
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
    other_runs,
    percent,
    rows_where,
)
from slotlib.studies.memory import walk_through

sections = slotlib.load_results("memory", out)
HOUSEHOLDS = ("households", "households_tuning", "comparisons", "budgets")
OTHERS = ("main", "ablations", "pilot")
homes, tuning, controls, caps = (sections[name] for name in HOUSEHOLDS)
sources = households.compared_arms(sections)
main, ablations, pilot = (sections[name] for name in OTHERS)
trained, none, copy, warm = (main.only(arm) for arm in ("trained", "none", "copy", "warm"))
leads = [lead(trained, other) for other in (none, warm, copy)]
reference = ablations.only("none", "copy", "trained")
written = reference + ablations.only("strategies", "procedures", "skills*")
moved, budgeted = ablations.only("unseen_*", "base_*", "coin_*"), ablations.only("budget_*")
changed = ablations.where(lambda run: run.arm not in (written + moved + budgeted).arms)

# %% [markdown]
# ## Memory: curating once the task is known
#
# An agent can keep notes on its **episodes**, its attempts at tasks, but a note is written before anyone knows what it will be
# needed for. "Just-in-Time Memory" (Zhou, Li, Liu, Yavuz and Joty, [arXiv:2609.27334](https://arxiv.org/abs/2609.27334)) keeps whole
# episodes instead, in a **bank**. When a task arrives, a **curator** model reads the closest ones, and briefs the agent.
#
# **The question.** Can a very small curator learn that, and is it worth its cost once every model's tokens,
# and the first tasks, which meet an empty bank, are counted?

# %% [markdown]
# ### The finding

# %%
Text(digest.finding(sections))

# %% [markdown]
# ### The model

# %%
CURATOR

# %% [markdown]
# ### The evidence
#
# In the **households**, a task is to put away one thing or two, such as "Anna's red cup". Each belongs in its owner's place,
# one of eight. Nothing says so, and each **house** draws the places anew, so weights cannot hold them.
# The test has owners that training never met. Two things may need two traces, and another owner's red cup is a close match that misleads.
# A **stream** is the test tasks in one order and one house, from an empty bank. A dot is one training seed, or one of the three orders
# for an arm that learns nothing. A **lead** is a difference in tasks won, in percentage points, on the same tasks, and a **tie** is one whose interval includes zero.

# %%
rule, told = households.best_rule(homes), ahead_of(homes, "told_the_rule")
over = {arm: points(ahead_of(homes, arm)) for arm in ("none", "prompted", "warm", rule)}
Finding(
    name="memory_households",
    title=claim(
        households.learns(homes) and households.needs_its_traces(homes),
        "Trained as in the source, the curator helps only with its own traces"
        + claim(households.beats_the_rules(homes), "", ", and ties with copying"),
        "Tasks won in the households",
    ),
    how_to_read="""*Raw* shows the executor the three retrieved traces, and *copying* where things went in the closest. *Merge* sends each
    thing where the retrieved thing with most words in common went, and *told the rule* goes by the owner alone. *Prompted* is an untrained
    curator, and *warm start* one that was taught only to name a place from a random trace. *Traces withheld* is the trained
    curator with no traces, and *wrong traces* the same with another task's.""",
    takeaway=claim(
        households.learns(homes),
        f"""The trained curator leads no memory by {over["none"]} points, the prompted curator by {over["prompted"]}, and
        its warm start by {over["warm"]}. It leads *{name_of(rule)}*, the best rule that is not told about owners, by {over[rule]}.
        With an interval over tasks in place of seeds, that lead is {tables.lead_over_tasks(homes.only("trained"), homes.only(rule))}. Its lead over no memory falls to
        {points(ahead_of(homes, "none", "traces_withheld"))} with no traces, and {points(ahead_of(homes, "none", "wrong_traces"))} with another task's.""",
    )
    + aside(
        told.max < 0,
        f""" Against *told the rule*, its lead is {points(told)}. So it has learned part of a rule that one
        line of code can state.""",
    ),
    **success_bars(homes),
)

# %%
fresh = sections["abstaining"]
streamed = fresh.where(lambda run: run.settings["eval_tasks"] > 0)
silent, copying = fresh.only("abstaining"), abstaining.best_copy(fresh)
gain = {arm: tables.lead_by_house(silent, fresh.only(arm)) for arm in streamed.arms}
tokens = tables.episodes(streamed).groupby("arm").tokens.mean()
if {"abstaining", "guessing", "told_the_rule", *abstaining.COPIES} <= set(gain):
    display(
        Finding(
            name="memory_abstaining",
            holds=abstaining.beats_copying(fresh),
            title="Taught to imitate wins and to abstain, the curator beats copying",
            topic="Abstaining",
            figure=abstaining.leads(streamed),
            how_to_read=f"""Each of {len(gain[copying])} fresh houses has a stream of {silent.runs[0].settings["eval_tasks"]} tasks. *Abstaining* is our own
            recipe: the curator imitates past wins, but names only the things that its traces tell about. *Guessing* imitates the
            same wins for as long, from whole banks, and names every thing (one seed). *Selective copying* says nothing
            unless the closest trace passes a threshold of similarity, chosen in validation houses.""",
            takeaway=f"""Paired by house, *abstaining* leads copying by {points(gain["copy"])} points, and selective copying by
            {points(gain["selective_copy"])}. We aimed at {100 * abstaining.TARGET:.0f}. Its seeds win {each_seed(tables.success(silent))} percent.
            It leads *guessing* by {points(gain["guessing"])}{aside(gain["guessing"].mean < gain[copying].mean / 2, ", so most of its lead comes from the imitation, and not from abstaining")}.
            Its lead over *told the rule* is {points(gain["told_the_rule"])}.
            {aside(abs(gain["told_the_rule"].mean) < 0.02, "So it has learned what that script states, and no more.")}
            A task takes {tokens["abstaining"]:.0f} tokens, against {tokens[copying]:.0f} for {name_of(copying)}.""",
            data=by_arm(named(streamed), tables.scores).fillna(""),
            source=fresh,
        )
    )

# %%
rivals = ("no_task", "no_traces", "skills_trained")
behind = {arm: ahead_of(sources, arm) for arm in rivals}
clear = {arm: households.is_clear(gain) for arm, gain in behind.items()}
compare(
    "comparisons",
    claim(
        clear["no_task"] and clear["no_traces"],
        "It needs the traces and gains from seeing the task, "
        + claim(clear["skills_trained"], "and beats", "but does not clearly beat")
        + " trained skills",
        "The source's comparisons",
    ),
    sources,
    """*No task* and *no traces* are curators that were trained without that input. The first still gets traces that were
    retrieved for the task. *Skills trained* is
    a writer that edits a library after each episode, in the style of SkillOS. All get the curator's warm start, rounds and
    rates. *Strategies* and *procedures* are notes that an untrained model writes, in the style of ReasoningBank and MemP.""",
    claim(
        all(behind.values()),
        f"""The curator leads one trained without the task by {points(behind["no_task"])} points, one trained without
        traces by {points(behind["no_traces"])}, and the trained skills by {points(behind["skills_trained"])}. The skills lead no memory by
        {points(ahead_of(sources, "none", "skills_trained"))}, and copying by {points(ahead_of(sources, "copy", "skills_trained"))}.
        The curator leads *procedures*, which need no training, by {points(ahead_of(sources, "procedures"))}.
        The rates were chosen for the curator, and were not tuned for the others: see [what each gained in training](#memory_rounds).""",
    ),
)

# %%
early, late = map(points, tables.early_and_late_lead(homes.only("trained"), homes.only("none")))
Finding(
    name="memory_cold_start",
    title="The lead grows with the bank",
    figure=figures.along_the_stream(homes.only("none", rule, "told_the_rule", "warm", "trained")),
    how_to_read="The bank grows from left to right. An owner's place is known only once a task with that owner has been won.",
    takeaway=claim(
        households.learns(homes),
        f"The trained curator's lead over no memory is {early} points in the first stretch, and {late} in the last.",
    ),
    source=homes,
    folded=True,
)

# %%
taught = homes.only("grpo") + controls.only("*_grpo")
flat_share = households.flat_groups(homes.only("grpo"))
gains = {arm: households.reward_gained(taught.only(arm)) for arm in taught.arms}
Finding(
    name="memory_rounds",
    title="Reward in training",
    figure=figures.rewards(taught),
    how_to_read="""A point is the mean of the stored rounds among ten, in which each thing gets one try and its own share of the reward. A group of
    briefings whose rewards are all equal teaches nothing.""",
    takeaway=claim(
        flat_share.notna().all(),
        f"""Rewards were all equal in {percent(flat_share.iloc[0], 0)} of the curator's groups in its first ten rounds, and in
        {percent(flat_share.iloc[1], 0)} in its last ten. Between the two, the mean reward changes by
        {", ".join(f"{points(gain)} points for *{label(arm)}*" for arm, gain in gains.items())}.""",
    ),
    source=taught,
    folded=True,
)

# %% [markdown]
# ### The strongest control

# %%
if caps:
    spent = households.spending(caps)
    copying_pays = households.wins_more_on_less(spent, "copy", "trained")
    copied, curated, unaided = (
        households.by_cap(spent, method).iloc[-1] for method in ("copy", "trained", "none")
    )
    harmful = [name_of(method) for method in households.worse_than_none(spent)]
    display(
        Finding(
            name="memory_budgets",
            holds=copying_pays,
            title="Under every cap, copying wins more than the source's curator, on fewer tokens",
            topic="Success against tokens spent",
            figure=households.success_by_tokens(spent),
            how_to_read="""A line is one method under several caps on a task's tokens; up and left is better. Whatever memory does not
            spend, the executor may spend on more tries. A point stands at what was really spent: a win ends a game early, and
            the call that crosses the cap is finished. This is one seed and 100 tasks in one order, so a few points mean little.
            *Strategies*, *procedures* and *skills trained* imitate the source's rivals. They are notes written after each episode, before the next task is known.""",
            takeaway=f"""Under a cap of {copied.name}, copying wins {percent(copied.won, 0)} on {copied.tokens:.0f} tokens a task,
            the trained curator {percent(curated.won, 0)} on {curated.tokens:.0f}, and no memory
            {percent(unaided.won, 0)} on {unaided.tokens:.0f}."""
            + aside(
                bool(harmful),
                f" These win less than no memory under every cap: {', '.join(harmful)}.",
            ),
            data=households.spending_table(spent),
            source=caps,
        )
    )

# %% [markdown]
# ### Limits
#
# - We built the households so that memory must matter, and chose their wording and the recipe on validation tasks. They show that a
#   curator can learn to use traces, and not that real tasks reward it.
# - In the households the true outcome, and no judge, decides which traces the bank keeps. The judge is scored in the tidying game.
# - A ± over seeds leaves out the choice of houses. They differ much, which is why arms with one seed have long whiskers.
# - The headline scores cap tries, and not tokens. A cap on tokens narrows the curator's lead over no memory, and
#   [in the tidying game](#memory_budget) removes it. *Abstaining* was not run under such a cap.
# - *Abstaining* is supervised, and we devised it after seeing the other test scores. Its streams are half as long, so more of
#   their tasks meet a bank that cannot help. The source's claims are judged on the curator of reinforcement learning.
# - [The source's controls](#memory_comparisons) got the curator's recipe, and their reward did not clearly rise under it. Learning rates of their own might narrow its leads.
# - We changed the households once after seeing a test score. In our first design (`households_first.yaml`), a task with one thing allowed
#   two commands, and not four, and the curator had 60 rounds, on all tasks. On its one seed the curator was further behind *told the
#   rule*: it names a place even for an owner that no trace has, which wastes a try. The results above are on test tasks that no earlier run had met.
# - On one short stream of ALFWorld, a text game that the source uses (Shridhar and others, 2021; `alfworld.yaml`), this executor won no game, with or without a prompted curator.
#   That shows that our code can play it, and says nothing of memory. Neither that stream nor the first design's runs are kept.
# - The source's other benchmarks, WebShop and tau2-bench, need data and large models that this project lacks.
# - The CUDA path has never run on a GPU.

# %%
display(*other_runs(sections, (*HOUSEHOLDS, *OTHERS, "abstaining", "abstaining_tuning")))

# %% [markdown] tags=["folded"]
# ### The tidying game, where weights can stand in for the bank
#
# Here an object's place is the same in every game, and objects recur, so a curator can learn places in its weights. Only the
# unseen fold rules that out, and its names share words with the others. A game ends when it is won, so a trace's length gives
# its outcome away to the judge, though no message does. Three seeds could miss a lead of several points.
#
# The ablations have the first seed and the first order alone. Their brackets are 95% intervals over tasks, which say nothing
# about another seed or order.


# %%
def mean(arm, column="won", **wanted):
    return measured(ablations.only(arm), "episodes", column, **wanted).mean


@cache
def ahead(first, second):
    return tables.lead_over_tasks(ablations.only(first), ablations.only(second))


alone, warming = tables.success(main.only("no_traces")), lead(warm, copy)
Finding(
    name="memory_success",
    title=claim(
        digest.ties_with_copying(main),
        "Training helps the curator, which then ties with copying",
        "Tasks won",
    ),
    how_to_read="""*Raw* shows the executor the retrieved traces, and *copying* where things went in the closest. *Prompted* is
    an untrained curator, and *warm start* one that has been taught only to name a place from a random
    retrieved trace. *No traces* is the trained one with nothing retrieved.""",
    takeaway=claim(
        all(map(len, leads)),
        f"""The trained curator's lead is {points(leads[0])} points over no memory, {points(leads[1])}
        over its warm start, and {points(leads[2])} over copying.""",
    )
    + aside(
        0 < leads[1].mean < leads[0].mean / 2 and abs(warming.mean) < warming.margin,
        f""" So most of it comes from the warm start, which ties with copying: their difference is
        {points(warming)} points.""",
    )
    + aside(
        alone.max - alone.min > 0.05,
        f""" With no traces its seeds win {each_seed(alone)} percent, against
        {percent(tables.success(none))} with no memory. So seeds differ in how much they rely on them.""",
    ),
    **success_bars(main),
    folded=True,
)

# %%
own = tables.judge_quality(trained)
rule_precision, rule_recall = tables.length_rule(trained)
early, late = map(points, tables.early_and_late_lead(trained, none))
Finding(
    name="memory_stream",
    title="The cold start, and the judge",
    figure=figures.along_the_stream(none + copy + warm + trained),
    how_to_read="""The bank grows from left to right. All arms meet the same tasks, so they rise and fall
    together. The judge's precision is the share of admitted
    episodes that were won, and its recall the share of wins that were admitted.""",
    takeaway=claim(
        own["admitted"] > 0,
        f"""The trained curator's lead over no memory is {early} points in the first stretch, and {late}
        in the last. Of its episodes, {percent(own["success"])} succeed. The judge's precision on them is
        {percent(own["precision"])}, and its recall {percent(own["recall"])}.""",
    )
    + aside(
        rule_precision > own["precision"] and rule_recall > own["recall"],
        f""" A rule with no model does better: admitting every episode that ends before its step limit
        has a precision of {percent(rule_precision)} and a recall of {percent(rule_recall)}.""",
    ),
    source=main,
    folded=True,
)

# %%
tokens = tables.costs(main, "tokens")
spent = tokens.reindex(index=["trained"]).iloc[0]
Finding(
    name="memory_costs",
    title="Every token, by who spent it",
    figure=figures.token_bars(main),
    how_to_read="""Tokens read and written in the stream. The source counts the executor's alone. What training
    spent is left out, and is under [More tables](#memory-more-tables).""",
    takeaway=claim(
        spent.sum() > 0 and bool(none),
        f"""With the trained curator a task takes {spent.sum():,.0f} tokens, of which the executor spends
        {percent(spent.get("executor", 0) / max(1, spent.sum()))}. With no memory it takes
        {tables.episodes(none).tokens.mean():,.0f}.""",
    ),
    data=tokens.round().reset_index(),
    source=main,
    folded=True,
)

# %%
learned = trained + ablations.only("skills_trained")
log = rows_where(learned, "train_log", "flat_groups")
flat = log.groupby("arm").flat_groups.mean().reindex(["trained", "skills_trained"])
Finding(
    name="memory_training",
    title="Reward in the tidying game's training",
    figure=figures.rewards(learned),
    how_to_read="""A point is the mean of the stored rounds among ten. The skills always have a related trace, and
    the curator often has none, so their rewards cannot be compared. A group whose rewards are all equal
    teaches nothing.""",
    takeaway=claim(
        flat.notna().all(),
        f"""Rewards were all equal in {percent(flat.trained)} of the curator's groups, and
        {percent(flat.skills_trained)} of the skills'.""",
    ),
    source=learned,
    folded=True,
)

# %%
blind, bare = ahead("trained", "no_task"), ahead("trained", "no_traces")
in_weights = blind.low > 0 and bare.is_tie and ahead("no_traces", "none").low > 0
places, whose = sections.benchmark("places")
recall = tables.recall_of_places(places)
unaided = tables.lead_by_seed(trained, main.only("no_traces"))
gains = {
    words: gain
    for arm, words in [
        ("warm_bank", "a warm bank"),
        ("true_reward_admits", "admitting on the true reward"),
        ("longer_refreshed", "longer training on a refreshed bank"),
        ("summaries", "summaries in place of traces"),
    ]
    if (gain := ahead(arm, "trained")).low > 0
}
higher = sum(ahead(arm, "trained").mean > 0 for arm in changed.arms)
compare(
    "ablations",
    claim(in_weights, "The first seed does as well without its traces", "One change at a time"),
    reference + changed,
    """The curator is the same, but for the two that train for *longer*: on the first training bank, or
    on a refreshed one. So *no task*, *no traces* and *summaries* give it input that differs from its
    training. A *warm bank* starts with the training bank's traces.""",
    claim(
        in_weights,
        f"""With no traces it wins {percent(mean("no_traces"))}, and with them {percent(mean("trained"))}. Withholding the
        task costs {blind}.""",
    )
    + aside(
        in_weights and 0 < recall.right < recall.objects / 2,
        f""" Yet it knows few places. Given one object and no traces, it names a right place for
        {recall.right} of {recall.objects} objects, and sends {recall.in_two_places} of them to just two
        places. Always naming the best single place would be right for {recall.guessed}. Counted by
        one-object tasks, as some objects are commoner, it is right in {percent(recall.tasks_right, 0)},
        and the best single place in {percent(recall.tasks_guessed, 0)}.""",
    )
    + aside(
        len(unaided) > 1 and unaided.values[0] < min(unaided.values[1:]) / 2,
        f"""\n\nThis seed is not typical: without traces, the seeds of the main arms lose
        {each_seed(unaided)} points. It is the published curator, `memory-tidy`, and the one behind every
        ablation, so another seed may answer them differently.""",
    )
    + aside(
        bool(gains) and higher > len(changed.arms) / 2,
        f"""\n\nThese gain: {"; ".join(f"{words}, {gain}" for words, gain in gains.items())}. But
        {higher} of the {len(changed.arms)} changes score higher than the one stream that all are
        compared with, so that stream may be a poor draw.""",
    ),
)

# %%
writers = ("strategies", "procedures", "skills", "skills_trained")
rivals = [ahead("trained", arm) for arm in writers]
idle = all(ahead(arm, "none").is_tie for arm in writers) and min(r.low for r in rivals) > 0
unwritten = rows_where(ablations.only("skills"), "episodes", "bank").bank.max() == 0
compare(
    "write_time",
    claim(idle, "Our notes written beforehand tie with no memory", "Notes written beforehand"),
    written,
    """*Strategies* is in the style of ReasoningBank, *procedures* in that of MemP, and *skills* in that
    of SkillOS. The curator's small model writes them all. *Skills trained* has a warm start and as many
    rounds of GRPO as the curator.""",
    claim(
        idle,
        f"""The curator leads the closest of them by {min(rivals)}. But none clearly beats no memory, so
        they are weak baselines, and say little about the published methods. The contest is also uneven:
        a writer does not see the coming task, so places that it has learned cannot help it.""",
    )
    + aside(
        all(ahead("copy", arm).low > 0 for arm in writers),
        " Copying beats them all, and its briefing could be written beforehand too.",
    )
    + aside(unwritten, " The untrained writer of skills never adds one."),
)

# %%
novel, larger = ahead("unseen_trained", "unseen_none"), ahead("base_trained", "base_none")
copied, coin = ahead("unseen_trained", "unseen_copy"), ahead("coin_trained", "coin_none")
carried = novel.low > 0 and larger.low > 0 and copied.is_tie
lenient = tables.episodes(ablations.only("base_*")).verdict.mean()
compare(
    "transfer",
    claim(carried, "It helps a larger executor, and ties with copying on new objects", "Transfer"),
    moved,
    """*Unseen* tasks have objects that training never met. *Base* has flan-t5-base as executor and
    judge, on the objects of training. *Coin* is a search through rooms, with fewer tasks.""",
    claim(
        carried,
        f"""On unseen objects the curator leads no memory by {novel}, but copying by only {copied}. With
        flan-t5-base it leads no memory by {larger}, and copying by {ahead("base_trained", "base_copy")}.""",
    )
    + aside(
        ahead("base_none", "none").is_tie,
        f""" The larger executor is no better alone: it wins {percent(mean("base_none"))}, and the small one
        {percent(mean("none"))}.""",
    )
    + aside(
        lenient > 0.9,
        f""" The larger judge admits {percent(lenient)} of episodes at the small one's threshold, so failures
        are copied too.""",
    )
    + aside(coin.is_tie, f" On coin it has no clear lead over no memory: {coin}."),
)

# %%
capped, uncapped = ahead("budget_trained", "budget_none"), ahead("trained", "none")
shrinks = capped.is_tie and uncapped.low > 0 and capped.mean < uncapped.mean / 2
cap = max((own["token_budget"] for own in budgeted.settings.values()), default=0)
one, two = (
    [mean(arm, family=family) for arm in ("budget_none", "budget_trained")]
    for family in ("tidy", "tidy_two")
)
compare(
    "budget",
    "Under one cap on tokens" + aside(shrinks, ", the curator ties with no memory"),
    budgeted,
    f"""Each task may spend {cap:,} tokens over all its models, and its last command may pass that. What
    memory does not spend, the executor may spend on more tries. The arms share this cap, and spend
    differently, since a game ends when it is won. No other cap was run in this game.""",
    claim(
        shrinks,
        f"""More tries take an agent with no memory to {percent(mean("budget_none"))}, at
        {mean("budget_none", "tokens"):,.0f} tokens a task. The trained curator spends
        {mean("budget_trained", "tokens"):,.0f}. It leads by {capped}, down from {uncapped} with a limit on
        commands, and leads copying by {ahead("budget_trained", "budget_copy")}.""",
    )
    + aside(
        one[0] > one[1] and two[0] < two[1],
        f""" That average hides a split. With one object, no memory wins {percent(one[0])} and the curator
        {percent(one[1])}. With two, they win {percent(two[0])} and {percent(two[1])}.""",
    )
    + aside(
        ahead("budget_none", "budget_raw").low > 0,
        f""" Raw traces, which the executor reads again for every command, win only
        {percent(mean("budget_raw"))}.""",
    ),
)

# %% [markdown] tags=["folded"]
# ### A worked example
#
# These are the last tasks of the first stream, in the households and in the tidying game, whatever came of them.

# %%
for own in (homes.only("trained"), trained):
    if own and own.runs[0].settings["eval_tasks"]:
        display(walk_through(own))

# %% [markdown] tags=["folded"]
# ### More tables
#
# A ± over seeds leaves out the choice of tasks, whose interval is among the paired differences.

# %%
taught_at_home = homes + controls.only("*_form", "*_grpo") + fresh.only("*lessons")
taught_to_tidy = main + ablations.only("skills_*")
display(
    Table(tables.leads(homes), "The trained curator's lead in the households"),
    Table(tables.leads(main), "The trained curator's lead in the tidying game"),
    Table(tables.costs(homes, "tokens").round().reset_index(), "Tokens a task in the households"),
    Table(
        by_arm(named(taught_at_home), tables.preparation), "What training spent in the households"
    ),
    Table(
        by_arm(named(main), tables.judge_quality).dropna(thresh=2),
        title="The judge, against the true reward",
    ),
    Table(
        by_arm(named(taught_to_tidy), tables.preparation), title="What it spent in the tidying game"
    ),
    Table(tables.leads(written + changed), "Paired differences in the ablations"),
    Table(places, f"The place that it names for each object. {whose}"),
)

# %%
display(
    Table(
        tables.costs(main, "seconds").reset_index(),
        "Seconds a task. Arms were timed at different times, so compare within a row",
    ),
    Table(tables.faults(main + ablations), "Cut texts, and unfinished and empty replies"),
)
for suite, title in [("steps", "Batching"), ("bank", "The bank's speed, beside two other indexes")]:
    rows, whose = sections.benchmark(suite)
    display(Table(rows, f"{title}. {whose}"))

# %% [markdown] tags=["folded"]
# ### Method
#
# **The households** have 16 owners, four colours and six kinds of thing. A task allows four commands, and a thing that
# was put in the wrong place waits for the other's turn. Each observation asks where the advice puts the thing in hand, since
# otherwise this executor sends both things to the first place named. It chooses at a temperature of 0.6, and seldom tries
# some places unprompted, so not every owner's place is ever found. Training has four banks, each in a house of its own, which
# were filled by an agent that copies. Validation and test streams have other houses. The wording and the temperature come from
# short trials on validation tasks, which are not stored. The curator's recipe is the best of four on validation streams, whose scores
# are under *Ours beside the published figures*. It trains on tasks with two things.
#
# **Abstaining** learns from twelve training banks. A lesson takes one won episode, and retrieves from a random share of its bank's
# other traces. The answer to imitate is where the things went, but only for a thing that shares a *telling* word with one in those
# traces: a word whose things all went to one place in that bank. Nobody says that owners matter, but in the households that count
# picks them out, so the lessons hold what *told the rule* knows. At test the curator sees three traces, and no count. We tried this one
# recipe on validation houses, with three thresholds on copying's BM25 score, and then ran the test once.
#
# **The tidying game's tasks** are games of TextWorldExpress (Jansen and Côté, 2023), with one object or two. Two objects
# may need two traces. A description is the goal and the objects in view. Training, validation and test
# tasks have different game seeds, but their objects recur.
#
# **The executor** decodes under the constraint that it names an admissible command. Its random draws
# depend on the task and the order alone, so all methods meet the same luck. In the tidying game it has three tries for one
# object and four for two, and never uses the same place twice for an object.
#
# **The warm start** teaches the curator to send each of the task's objects to the place in a *random*
# retrieved trace. It never shows which trace to trust. That trace often names the right place all the
# same, so the warm start is scored as an arm of its own.
#
# **GRPO** samples eight briefings for a task from a fixed bank of true successes, and plays each. A
# stream starts with no traces, so in the tidying game six training tasks in ten show none either. There the warm start names
# the place of any trace in the bank. This lets the curator learn places *in its weights*, which the source's
# training does not invite.
#
# **Tuning in the tidying game.** The pilot tries two rates on validation tasks, and main and the trained skills take the
# better. The games' rules, the judge's wording and threshold, and the rest of the recipe come from short
# trials on validation tasks, which are not stored. They were chosen so that memory has something to
# gain: with the simulator's largest set of objects and commands scored by plain likelihood, it had next
# to nothing.

# %% [markdown] tags=["folded"]
# ### Ours beside the published figures
#
# The published ones are of models with 8 billion parameters in other environments, so only their order
# can be compared. Ours are of the households. Our trained curator has a
# warm start, and our skills are trained more simply. We quote no published figure for its
# other ablations: five traces, a labelled, warm or refreshed bank, and another executor. They get no
# verdict.

# %%
display(Table(tables.beside_published(sources)))
display(
    Table(
        by_arm(named(tuning), tables.scores).fillna(""),
        "The households' recipes, on validation tasks",
    )
)
display(
    Table(
        by_arm(named(sections["abstaining_tuning"]), tables.scores).fillna(""),
        "Abstaining, and copying by threshold, in validation houses",
    )
)
display(
    Table(
        by_arm(named(pilot), tables.scores).fillna(""),
        "The tidying game's pilot, on validation tasks",
    )
)

# %% [markdown] tags=["folded"]
# ### Departures from the source
#
# | what | the source | here |
# |---|---|---|
# | Models | 8 billion parameters. | flan-t5-small. |
# | Environments | ALFWorld, WebShop and tau2-bench. | One short stream of ALFWorld, untrained. Otherwise the households, and the tidying game. That is TextWorldExpress, without filler words, looking or closing. Containers start open, and a thing in hand must be put down. |
# | Acting | Free text. | A choice among the admissible commands. |
# | A briefing | Experience, a strategy and guidance. | A list of commands. |
# | Traces in prompts | Whole. | Their task and commands, and for the judge what each command brought about. The bank keeps them whole. |
# | Admission | The executor's model judges. | So it does in the tidying game. In the households, the true reward. |
# | Before GRPO | Nothing. | A warm start on the form. No arm runs GRPO without it. |
# | GRPO | 100 updates of 32 tasks, at a rate of 1e-6. | 100 rounds of 16 tasks (80 in the tidying game), in two updates, on LoRA adapters at a far higher rate. Groups of equal rewards are left out, with their KL loss, whose weight in the households is 20 times the source's. |
# | Episodes in training | As in evaluation. | The executor is greedy, and has one try for each object, which earns its share of the reward. In the tidying game most meet an empty bank, and the executor had more commands when it filled the bank. |
# | Without the task or the traces | Listed among its trained curators. | Trained without them in the households. In the tidying game, withheld from a curator that was trained with them. |
# | Repeats | At least three task orders. | Three seeds in three orders for the arms that train. One seed in one order for the caps on tokens and the tidying game's ablations. |
# | Trained skills | Paid by later tasks of a stream. | One edit of a few skills, paid by one related task. |
#
# ### How to rerun
#
# ```
# slotlib run memory --workers 2 --params params/memory/households.yaml
# slotlib run memory --workers 2 --params params/memory/abstaining.yaml
# slotlib run memory --workers 2
# slotlib run memory --workers 2 --params params/memory/ablations.yaml
# slotlib bench places --study memory
# ```
#
# The third line is the tidying game. The other files of `params/memory` run like the first.
#
# ### Audit

# %%
display(*audit_tables(sections))
