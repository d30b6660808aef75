# A band that moves one position a loop, on machines of every size. The controls see as far back
# and train as long. Without a band, scoring takes the cube of the length, so they get fewer machines.
section: wavefront
base:
  {objective: all_prefix, window: 1, length: 8, states: [3, 4, 6, 8], inputs: [2, 3, 4], width: 64,
   heads: 4, mlp_width: 128, rate_knee: 8, train_steps: 3000, final_steps: 600, decay_steps: 500,
   eval_length_factors: [1], eval_traces: 4}
arms:
  band: {band: 1, eval_long_lengths: [64, 256, 1000]}
  updates_all: &control {eval_long_lengths: [64, 128], eval_machines: 4}
  # Wider than these traces, so it differs from updates_all only in its still table and start.
  still_table: {<<: *control, band: 512, band_lead: 255}
  # The same recipe. Scoring takes the square of the length, so there are few traces.
  still_table_far:
    {band: 2000, band_lead: 999, eval_long_lengths: [1000], eval_machines: 2, eval_traces: 1}
  gate_cheap: {<<: *control, update_cost: 0.01}
  gate_dear: {<<: *control, update_cost: 0.05}
seeds: [0, 1, 2]
