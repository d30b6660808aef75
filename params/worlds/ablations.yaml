# What the machine learner needs. `no_splits` is a plain hidden Markov model of 64 states, and
# `random_words` neither hears the certifier nor chooses its words.
section: ablations
base: {seconds: 30, eval_lengths: []}
arms:
  NSS_no_splits: &no_splits {world: &NSS data/machines/NSS_3.17.4_server_regular.dot, splits: false, hidden_states: 64}
  TCP_client_no_splits: {<<: *no_splits, world: &client data/machines/TCP_Linux_Client.dot}
  mosquitto_no_splits: {<<: *no_splits, world: &mosquitto data/machines/mosquitto__two_client_will_retain.dot}
  NSS_random_words: {world: *NSS, counterexamples: false}
  TCP_client_random_words: {world: *client, counterexamples: false}
  mosquitto_random_words: {world: *mosquitto, counterexamples: false}
seeds: [0, 1, 2]
