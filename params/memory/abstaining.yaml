# A curator that is taught to say nothing of a thing that its traces do not tell about, in 20 houses
# that no other file meets. abstaining_tuning.yaml chose the threshold for copying.
section: abstaining
base:
  {environment: households, shown: actions, admission: reward, temperature: 0.6, reply_tokens: 32,
   eval_split: unseen, eval_tasks: 0}
arms:
  bank: {method: none, bank_tasks: 1440, banks: 12, bank_method: copy}
  lessons: &lessons
    {after: bank, objective: hindsight, abstains: true, train_steps: 300, batch_size: 8, lr: 2e-3}
  abstaining:
    <<: &streamed {eval_tasks: 100, eval_first_order: 3, eval_orders: 20, step_limit: 4}
    after: lessons
  guessing_lessons: {<<: *lessons, abstains: false, seeds: 0}
  guessing: {<<: *streamed, after: guessing_lessons, seeds: 0}
  selective_copy: {<<: *streamed, method: copy, least_match: 0.8, seeds: 0}
  copy: {<<: *streamed, method: copy, seeds: 0}
  told_the_rule: {<<: *streamed, method: merge, merge_by: first_word, seeds: 0}
  none: {<<: *streamed, method: none, seeds: 0}
seeds: [0, 1, 2]
