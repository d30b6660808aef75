# Do the defaults hold on worlds that main does not use?
base: {seconds: 60, eval_lengths: [40, 1000], eval_steps: 4000}
arms:
  A5: {world: A5}
  mod13_last: {world: "mod:13", supervised: last, longest: 4}
  mod89_half: {world: "mod:89", held_out: 0.5, rounds: 30, width: 48, weight_decay: 0.1}
  random20: {world: "random:20", eval_programs: 2}
seeds: [0, 1]
