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
from slotlib.lab.prose import Finding, Table, Text, claim, escape_markdown, percent
from slotlib.studies.memory import figures, tables, walk_through
from slotlib.studies.memory.tables import lead, points

sections = slotlib.load_results("memory", out)
main, ablations = sections["main"], sections["ablations"]
trained, none, copy, warm = (main.only(arm) for arm in ("trained", "none", "copy", "warm"))

# %% [markdown]
# ## Memory: curating once the task is known
#
# An agent can keep notes on its episodes, but a note is written before anyone knows what it will be
# needed for. "Just-in-Time Memory" (Zhou, Li, Liu, Yavuz and Joty, arXiv:2609.27334) keeps whole
# episodes instead. When a task arrives, a **curator** reads the closest ones and writes a briefing for
# a frozen **executor**. The curator is trained on what the executor then earns.
#
# **The question.** Can a very small curator learn that, and is it worth its cost once the curator, the
# judge and the cold start are all counted?
#
# ### A worked example
#
# The executor must put things in their usual place, with a few commands. A **judge** reads each
# episode, without its reward, and decides whether the bank keeps it. This is the last task of the first
# stream, whatever came of it.

# %%
if trained and trained.runs[0].settings["eval_tasks"]:
    display(walk_through(trained))

# %% [markdown]
# ### Findings at a glance
#
# Every stream starts from an empty bank. A dot is one training seed, or one task order for an arm with
# one seed. Intervals are 95% t-intervals over those, and differences are paired by task.

# %%
leads = [lead(trained, other) for other in (none, warm, copy)]
Finding(
    "memory_success",
    claim(all(e.mean > e.margin for e in leads[:2]), "Training helps the curator", "Tasks won"),
    figures.success_bars(main),
    """*Raw* shows the executor the retrieved traces, and *copy* what the top one came to. *Prompted* is
    an untrained curator, and *warm* one that has learned only the form of a briefing.""",
    claim(
        all(map(len, leads)),
        f"""The trained curator's lead is {points(leads[0])} points over no memory, {points(leads[1])}
        over its warm start, and {points(leads[2])} over copying.""",
    ),
    tables.by_arm(main),
    main.source,
)

# %%
Table(tables.leads(trained, main.where(lambda run: run.arm != "trained")), "Paired differences")

# %%
judged = tables.judge_quality(main)
own = judged.set_index("arm").reindex(["trained"]).iloc[0]
Finding(
    "memory_stream",
    "The cold start, and the judge",
    figures.along_the_stream(none + copy + warm + trained),
    """The bank grows from left to right. The table scores the judge against the true reward: one that
    knows nothing has a precision equal to the success rate.""",
    claim(
        own.admitted > 0,
        f"""Of the trained curator's episodes, {percent(own.success)} succeed. The judge's precision on
        them is {percent(own.precision)}, and its recall {percent(own.recall)}.""",
    ),
    judged,
    main.source,
)

# %%
tokens = tables.costs(main, "tokens")
spent = tokens.reindex(index=["trained"]).iloc[0]
Finding(
    "memory_costs",
    "Every token, by who spent it",
    figures.token_bars(main),
    "Tokens read and written. The source counts the executor's alone.",
    claim(
        spent.sum() > 0,
        f"With the trained curator, the executor spends {percent(spent.get('executor', 0) / max(1, spent.sum()))} of them.",
    ),
    tokens.round().reset_index(),
    main.source,
)

# %%
display(
    Table(tables.costs(main, "seconds").reset_index(), "Seconds a task"),
    Table(tables.faults(main + ablations), "Cut texts, and unfinished and empty replies"),
)
for suite, title in [("steps", "Batching"), ("bank", "The bank's speed")]:
    rows, whose = sections.benchmark(suite)
    display(Table(rows, f"{title}. {whose}"))

# %%
reference = ablations.only("none", "copy", "trained")
written = reference + ablations.only("strategies", "procedures", "skills*")
moved = ablations.only("unseen_*", "base_*", "coin_*")
budgeted = ablations.only("budget_*")
elsewhere = set((written + moved + budgeted).arms)
for name, title, arms, how_to_read in [
    (
        "budget",
        "At one total budget",
        budgeted,
        """Each task has the same tokens for all its models, and no limit on commands. What memory does
        not spend, the executor may.""",
    ),
    (
        "write_time",
        "Against memory that is written beforehand",
        written,
        """*Strategies* is in the style of ReasoningBank, *procedures* in that of MemP, and *skills* in
        that of SkillOS.""",
    ),
    (
        "ablations",
        "One change at a time",
        reference + ablations.where(lambda run: run.arm not in elsewhere),
        """The curator is the same, but for the two that train for *longer*: on the first training bank,
        or on a refreshed one.""",
    ),
    (
        "transfer",
        "New objects, a larger executor and another game",
        moved,
        """*Unseen* tasks have objects that training never met. *Base* has flan-t5-base as executor and
        judge. *Coin* is a search through rooms.""",
    ),
]:
    if len(ranking := tables.scores(arms).groupby("arm").success.mean()):
        best = f"The highest is *{escape_markdown(ranking.idxmax().replace('_', ' '))}*, at {percent(ranking.max())}."
        figure, table = figures.success_bars(arms), tables.by_arm(arms)
        display(Finding(f"memory_{name}", title, figure, how_to_read, best, table, arms.source))

# %% [markdown]
# ### Method
#
# **Tasks** are games of TextWorldExpress (Jansen and Côté, 2023), with one object or two. Two objects
# may need two traces. A description is the goal and the objects in view. Training, validation and test
# tasks have different game seeds, but their objects recur.
#
# **The executor** samples among the admissible commands by their likelihood. Its random draws depend
# on the task and the order alone, so all methods meet the same luck. It may move a thing again, but
# never to the same place twice.
#
# **The warm start** teaches the curator to write out what a *random* retrieved trace came to. It never
# shows which trace to trust. That trace often names the right place all the same, so the warm start is
# scored as an arm of its own.
#
# **GRPO** samples eight briefings for a task from a fixed bank of true successes, and plays each.

# %%
learned = trained + ablations.only("skills_trained")
flat = learned.table("train_log").reindex(columns=["flat_groups"]).flat_groups.mean()
Finding(
    "memory_training",
    "Reward in training",
    figures.rewards(learned),
    "A point is the mean of ten rounds. A group whose rewards are all equal teaches nothing.",
    claim(bool(learned), f"{percent(flat)} of the groups were such."),
    tables.preparation(main + ablations.only("skills_*")),
    learned.source,
)

# %% [markdown]
# ### Ours beside the published figures
#
# The published ones are of models with 8 billion parameters in other environments, so only their order
# can be compared.

# %%
display(Table(tables.beside_published(main, ablations)))
for name in sorted(set(sections) - {"main", "ablations"}):
    display(Text(f"#### Other runs: {escape_markdown(name)}"), sections[name])

# %% [markdown]
# ### Departures from the source
#
# | what | the source | here |
# |---|---|---|
# | Models | 8 billion parameters. | flan-t5-small. |
# | Environments | ALFWorld, WebShop and tau2-bench. | TextWorldExpress, without filler words, looking or closing. |
# | Acting | Free text. | A choice among the admissible commands. |
# | A briefing | Experience, a strategy and guidance. | A list of commands. |
# | Traces in prompts | Whole. | Their task and commands. The bank keeps them whole. |
# | Before GRPO | Nothing. | A warm start on the form. |
# | GRPO | 100 updates of 32 tasks, at a rate of 1e-6. | Rounds of four tasks, in two updates, on LoRA adapters at a far higher rate. |
# | Without the task or the traces | Not among the facts that we have. | The trained curator, with that part left out. |
# | Trained skills | Paid by later tasks of a stream. | One edit of a few skills, paid by one related task. |
#
# ### Limits
#
# - WebShop and tau2-bench need data and large models that this project lacks.
# - A game ends when it is won, so a short trace hints at success, though no message says so.
# - The CUDA path has never run on a GPU.
#
# ### How to rerun
#
# ```
# slotlib run memory --workers 2
# slotlib run memory --workers 2 --params params/memory/ablations.yaml
# ```
#
# ### Audit

# %%
display(
    Table(audit_summary(sections)), Table(sections.provenance(), "Seeds, hardware and versions")
)
