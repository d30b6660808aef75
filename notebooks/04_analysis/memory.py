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
from slotlib.lab.prose import Finding, Headlines, Table, Text, claim, each_seed, percent
from slotlib.studies.memory import digest, figures, tables, walk_through
from slotlib.studies.memory.ablations import Arms, compared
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

# %%
leads = [lead(trained, other) for other in (none, warm, copy)]
if all(map(len, leads)):
    names = ("no memory", "its own warm start", "copying the closest episode")
    first = (percent(tables.success(trained)), "of tasks won with the trained curator")
    rest = [(points(e), f"points above {name}") for e, name in zip(leads, names, strict=True)]
    display(Text(digest.finding(sections)), Headlines([first, *rest]))

# %% [markdown]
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
alone = tables.success(main.only("no_traces"))
Finding(
    "memory_success",
    claim(all(e.mean > e.margin for e in leads[:2]), "Training helps the curator", "Tasks won"),
    figures.success_bars(main),
    """*Raw* shows the executor the retrieved traces, and *copy* what the top one came to. *Prompted* is
    an untrained curator, and *warm* one that has learned only the form of a briefing. *No traces* is the
    trained one with nothing retrieved.""",
    claim(
        all(map(len, leads)),
        f"""The trained curator's lead is {points(leads[0])} points over no memory, {points(leads[1])}
        over its warm start, and {points(leads[2])} over copying.""",
    )
    + claim(
        0 < leads[1].mean < leads[0].mean / 2,
        " So most of it comes from the warm start, and not from GRPO.",
        "",
    )
    + claim(
        alone.max - alone.min > 0.05,
        f""" With no traces, its seeds win {each_seed(alone)} percent. So training can end in two ways:
        a curator reads its traces, or it has learned the places by heart.""",
        "",
    ),
    tables.by_arm(main),
    main.source,
)

# %%
Table(tables.leads(trained, main.where(lambda run: run.arm != "trained")), "Paired differences")

# %%
judged = tables.judge_quality(main)
own = judged.set_index("arm").reindex(["trained"]).iloc[0]
early, late = map(points, tables.early_and_late_lead(trained, none))
Finding(
    "memory_stream",
    "The cold start, and the judge",
    figures.along_the_stream(none + copy + warm + trained),
    """The bank grows from left to right. All arms meet the same tasks, so they rise and fall
    together. The table scores the judge against the true reward: one that knows nothing has a
    precision equal to the success rate.""",
    claim(
        own.admitted > 0,
        f"""The trained curator's lead over no memory is {early} points in the first stretch, and {late}
        in the last. Of its episodes, {percent(own.success)} succeed. The judge's precision on them is
        {percent(own.precision)}, and its recall {percent(own.recall)}.""",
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
        spent.sum() > 0 and bool(none),
        f"""With the trained curator a task takes {spent.sum():,.0f} tokens, of which the executor spends
        {percent(spent.get("executor", 0) / max(1, spent.sum()))}. With no memory it takes
        {tables.episodes(none).tokens.mean():,.0f}.""",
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
won, ahead = Arms(ablations).won, Arms(ablations).ahead
reference = ablations.only("none", "copy", "trained")
written = reference + ablations.only("strategies", "procedures", "skills*")
moved, budgeted = ablations.only("unseen_*", "base_*", "coin_*"), ablations.only("budget_*")
changed = ablations.where(lambda run: run.arm not in (written + moved + budgeted).arms)

# %% [markdown]
# ### Baselines and ablations
#
# These have the first seed and the first order alone. A range in brackets is the 95% interval of a lead
# over tasks. It says nothing about another seed, or another order: a stream's early mistakes stay in
# its bank.

# %%
blind, bare = ahead("trained", "no_task"), ahead("trained", "no_traces")
by_heart = blind.low > 0 and bare.low < 0 and ahead("no_traces", "none").low > 0
finding = compared(
    "ablations",
    claim(by_heart, "The first seed needs the task, and no traces", "One change at a time"),
    reference + changed,
    """The curator is the same, but for the two that train for *longer*: on the first training bank, or
    on a refreshed one. A *warm bank* starts with the training bank's traces.""",
    claim(
        by_heart,
        f"""With no traces it wins {won("no_traces")}, and with them {won("trained")}, so this seed
        knows the places by heart. The task is worth {blind}. True traces still seem to help: admitting
        on the reward gains
        {ahead("true_reward_admits", "trained")}, and a warm bank {ahead("warm_bank", "trained")}.""",
    ),
)
display(*finding)
display(
    Table(
        tables.leads(
            ablations.only("trained"), (written + changed).where(lambda run: run.arm != "trained")
        ),
        "Paired differences",
    )
)

# %%
even = ahead("budget_trained", "budget_none")
wasted = even.low < 0 < ahead("trained", "none").low
finding = compared(
    "budget",
    claim(wasted, "At one total budget, most of the lead is gone", "At one total budget"),
    budgeted,
    """Each task may spend the same tokens over all its models, with no limit on commands. What memory
    does not spend, the executor may.""",
    claim(
        wasted,
        f"""More tries take an agent with no memory to {won("budget_none")}. The trained curator leads it
        by {even}, and leads copying by {ahead("budget_trained", "budget_copy")}. Plain retrieval falls to
        {won("budget_raw")}, since every command pays for the traces again.""",
    ),
)
display(*finding)

# %%
rivals = [ahead("trained", arm) for arm in ("strategies", "procedures", "skills", "skills_trained")]
beaten = all(rival.low > 0 for rival in rivals)
unwritten = ablations.only("skills").table("episodes").reindex(columns=["bank"]).bank.max() == 0
finding = compared(
    "write_time",
    claim(
        beaten, "Memory that is written beforehand does worse", "Memory that is written beforehand"
    ),
    written,
    """*Strategies* is in the style of ReasoningBank, *procedures* in that of MemP, and *skills* in that
    of SkillOS. *Skills trained* has the curator's warm start and rounds of GRPO.""",
    claim(
        beaten,
        f"""The curator leads the closest of them by {min(rivals)}. But the contest is uneven: a
        writer does not see the coming task, so what it knows by heart cannot help it.""",
    )
    + claim(unwritten, " Untrained, it never writes a valid edit, so its library stays empty.", ""),
)
display(*finding)

# %%
fresh, larger = ahead("unseen_trained", "unseen_none"), ahead("base_trained", "base_none")
carried, copied = fresh.low > 0 and larger.low > 0, ahead("unseen_trained", "unseen_copy")
lenient = tables.episodes(ablations.only("base_*")).verdict.mean()
finding = compared(
    "transfer",
    claim(carried, "It carries over to a larger executor, and in part to new objects", "Transfer"),
    moved,
    """*Unseen* tasks have objects that training never met. *Base* has flan-t5-base as executor and
    judge. *Coin* is a search through rooms, with fewer tasks.""",
    claim(
        carried,
        f"""On unseen objects, the curator leads no memory by {fresh}, and
        leads copying by {copied}. With flan-t5-base it leads no memory by {larger}, though that judge admits
        {percent(lenient)} of episodes at the small one's bar. On coin its lead is
        {ahead("coin_trained", "coin_none")}.""",
    ),
)
display(*finding)

# %% [markdown]
# ### Method
#
# **Tasks** are games of TextWorldExpress (Jansen and Côté, 2023), with one object or two. Two objects
# may need two traces. A description is the goal and the objects in view. Training, validation and test
# tasks have different game seeds, but their objects recur.
#
# **The executor** decodes under the constraint that it names an admissible command. Its random draws
# depend on the task and the order alone, so all methods meet the same luck. It has three tries for one
# object and four for two, and never uses the same place twice for an object.
#
# **The warm start** teaches the curator to send each of the task's objects to the place in a *random*
# retrieved trace. It never shows which trace to trust. That trace often names the right place all the
# same, so the warm start is scored as an arm of its own.
#
# **GRPO** samples eight briefings for a task from a fixed bank of true successes, and plays each. A
# stream starts with no traces, so six training tasks in ten show none either. There the warm start names
# the place of any trace in the bank. This lets the curator learn places *in its weights*, which the source's
# training does not invite.
#
# **Tuning.** The pilot tries two rates on validation tasks, and main and the trained skills take the
# better. The games' rules, the judge's wording and bar, and the rest of the recipe come from short
# trials on validation tasks, which are not stored. They were chosen so that memory has something to
# gain: with the simulator's largest set of objects and commands scored by plain likelihood, it had next
# to nothing.

# %%
learned = trained + ablations.only("skills_trained")
flat = learned.table("train_log").reindex(columns=["flat_groups"]).flat_groups.mean()
Finding(
    "memory_training",
    "Reward in training",
    figures.rewards(learned),
    """A point is the mean of the stored rounds among ten. The skills always have a related trace, so
    their rewards start higher. A group whose rewards are all equal teaches nothing.""",
    claim(bool(learned), f"Rewards were all equal in {percent(flat)} of the groups."),
    tables.preparation(main + ablations.only("skills_*")),
    learned.source,
)

# %% [markdown]
# ### Ours beside the published figures
#
# The published ones are of models with 8 billion parameters in other environments, so only their order
# can be compared. Ours with no ± are ablations, with one seed and one order.

# %%
display(Table(tables.beside_published(main, ablations)))
display(Table(tables.by_arm(sections["pilot"]), "The pilot, on validation tasks"))
display(*other_runs(sections, {"main", "ablations", "pilot"}))

# %% [markdown]
# ### Departures from the source
#
# | what | the source | here |
# |---|---|---|
# | Models | 8 billion parameters. | flan-t5-small. |
# | Environments | ALFWorld, WebShop and tau2-bench. | TextWorldExpress, without filler words, looking or closing. Containers start open, and a thing in hand must be put down. |
# | Acting | Free text. | A choice among the admissible commands. |
# | A briefing | Experience, a strategy and guidance. | A list of commands. |
# | Traces in prompts | Whole. | Their task and commands, and for the judge what each command brought about. The bank keeps them whole. |
# | Before GRPO | Nothing. | A warm start on the form. |
# | GRPO | 100 updates of 32 tasks, at a rate of 1e-6. | 80 rounds of 16 tasks, in two updates, on LoRA adapters at a far higher rate. Groups of equal rewards are left out, with their KL loss. |
# | Episodes in training | As in evaluation. | Most meet an empty bank. The executor is greedy and has one try for each object. It had more commands when it filled the bank. |
# | Without the task or the traces | Not among the facts that we have. | The trained curator, with that part left out. |
# | Trained skills | Paid by later tasks of a stream. | One edit of a few skills, paid by one related task. |
#
# ### Limits
#
# - WebShop and tau2-bench need data and large models that this project lacks.
# - A game ends when it is won, so a short trace hints at success, though no message says so. The
#   judge leans on that.
# - Objects recur often, so a curator can learn them by heart. Only the unseen fold rules that out.
# - The curator's briefings repeat themselves, and most groups end with equal rewards. GRPO here sharpens
#   the warm start more than it explores.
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
display(*audit_tables(sections))
