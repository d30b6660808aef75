# The controls' rate and depth, on validation words of one world of each kind. `A5short` trains on
# programs of up to three steps, which is nearer to the single steps that our learner gets.
section: tuning
base: {seconds: 10, width: 64, eval_split: validation, eval_lengths: [2, 40, 100], eval_steps: 10000}
arms:
  A5_lstm: {world: A5, registers: 1, model: lstm}
  A5_transformer: {world: A5, registers: 1, model: transformer}
  A5_deltanet: {world: A5, registers: 1, model: deltanet}
  A5short_lstm: {world: A5, registers: 1, longest: 3, model: lstm}
  A5short_transformer: {world: A5, registers: 1, longest: 3, model: transformer}
  A5short_deltanet: {world: A5, registers: 1, longest: 3, model: deltanet}
  cycle_lstm: {world: cycle_navigation, supervised: last, model: lstm}
  cycle_transformer: {world: cycle_navigation, supervised: last, model: transformer}
  cycle_deltanet: {world: cycle_navigation, supervised: last, model: deltanet}
  mqtt_lstm: {world: data/machines/mosquitto__two_client_will_retain.dot, model: lstm}
  mqtt_transformer: {world: data/machines/mosquitto__two_client_will_retain.dot, model: transformer}
  mqtt_deltanet: {world: data/machines/mosquitto__two_client_will_retain.dot, model: deltanet}
grid: {lr: [0.003, 0.01, 0.03], depth: [1, 2]}
seeds: [100]
