section: large
arms:
  mod1009: {world: "mod:1009", registers: 1, seconds: 1800}
seeds: [0]
