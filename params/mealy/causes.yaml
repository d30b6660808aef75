# Why ours falls short of the source at twice the trained length. Each arm changes one thing, at H=16.
section: causes
base:
  {length: 16, final_steps: 150, decay_steps: 150, objective: sampled_prefix, eval_split: validation}
arms:
  as_it_is: {}
  more_updates: {after: as_it_is, first_length: 16, final_steps: 4000, decay_steps: 2000}
  source_width: {width: 128, heads: 4, mlp_width: 512, seeds: [0]}
  # The band and the window are wider than these traces, so only the table and the start keep still.
  still_table: {window: 64, band: 512, band_lead: 255}
seeds: [0, 1, 2]
