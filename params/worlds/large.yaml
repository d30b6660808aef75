# One seed of the largest world, and the controls with the same CPU time.
section: large
base: {world: "mod:1009", registers: 1}
arms:
  mod1009: {seconds: 1800}
  mod1009_lstm: &layer {after: mod1009, model: lstm, depth: 1, width: 64, longest: 3, seconds: 10}
  mod1009_transformer: {<<: *layer, model: transformer}
  mod1009_deltanet: {<<: *layer, model: deltanet, depth: 2}
seeds: [0]
