# The cause that causes.yaml finds, tried at the source's length and on test machines. This is
# main.yaml's sampled_prefix, but it goes on at H until the default of 6,000 updates in all.
section: causes_32
base: {final_steps: 4000, decay_steps: 2000}
arms:
  sampled_prefix: {objective: sampled_prefix}
seeds: [0, 1, 2]
