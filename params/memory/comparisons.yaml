# The source's own comparisons, in the households. They stand beside the curator of households.yaml,
# and get its tasks, warm start, rounds and rates, and the precision of its published runs.
section: comparisons
base:
  {environment: households, shown: actions, admission: reward, temperature: 0.6, reply_tokens: 32,
   eval_split: unseen, eval_tasks: 0, precision: bfloat16}
arms:
  bank: {method: none, bank_tasks: 480, banks: 4, bank_method: copy}
  skills_form:
    <<: &form {after: bank, objective: form, train_steps: 25, batch_size: 8, lr: 2e-3}
    method: skills
  skills_grpo:
    <<: &grpo
      {objective: grpo, train_steps: 100, batch_size: 16, lr: 1e-3, kl_weight: 0.02,
       train_tasks: 3000, train_family: two things, one_try: true, skip_flat_groups: true}
    after: skills_form
    method: skills
  no_task_form: {<<: *form, reads_task: false}
  no_task_grpo: {<<: *grpo, after: no_task_form, reads_task: false}
  no_traces_form: {<<: *form, retrieved: 0}
  no_traces_grpo: {<<: *grpo, after: no_traces_form, retrieved: 0}

  no_task: {<<: &streamed {eval_tasks: 200, step_limit: 4}, after: no_task_grpo, reads_task: false}
  no_traces: {<<: *streamed, after: no_traces_grpo, retrieved: 0}
  skills_trained: {<<: *streamed, after: skills_grpo, method: skills}
  strategies: {<<: *streamed, method: strategies, seeds: 0}
  procedures: {<<: *streamed, method: procedures, seeds: 0}
seeds: [0, 1, 2]
