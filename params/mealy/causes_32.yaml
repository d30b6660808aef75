# The cause that causes.yaml finds, tried at the source's length and on test machines. Each arm is
# main.yaml's arm of that objective, with more updates once the curriculum has reached H.
section: causes_32
base: {final_steps: 4000, decay_steps: 2000}
arms:
  sampled_prefix: {objective: sampled_prefix}
seeds: [0, 1, 2]
