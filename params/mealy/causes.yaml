# Why is accuracy at twice the length below the source's? Each arm removes one of our departures.
section: causes
base: {length: 16, final_steps: 150, decay_steps: 150, objective: sampled_prefix}
arms:
  sampled_prefix: {}
  source_width: {width: 128, heads: 4, mlp_width: 512}
  more_updates: {after: sampled_prefix, first_length: 16, final_steps: 4000, decay_steps: 2000}
seeds: [0, 1, 2]
