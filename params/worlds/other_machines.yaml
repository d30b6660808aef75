# Machines of the AALpy project that had no part in the learner's design, with every default.
section: other_machines
base: {eval_lstar: true, eval_lengths: [10000]}
arms:
  tomita_1: {world: data/machines/tomita_1.dot}
  tomita_2: {world: data/machines/tomita_2.dot}
  tomita_4: {world: data/machines/tomita_4.dot}
  tomita_5: {world: data/machines/tomita_5.dot}
  tomita_6: {world: data/machines/tomita_6.dot}
  tomita_7: {world: data/machines/tomita_7.dot}
  CC2650: {world: data/machines/CC2650.dot}
  CYBLE: {world: data/machines/CYBLE-416045-02.dot}
  cc2652r1: {world: data/machines/cc2652r1.dot}
  CYW43455: {world: data/machines/CYW43455.dot}
  CC2640_no_feature: {world: data/machines/CC2640R2-no-feature-req.dot}
  CC2640_no_pairing: {world: data/machines/CC2640R2-no-pairing-req.dot}
  RSA_BSAFE: {world: data/machines/RSA_BSAFE_C_4.0.4_server_regular.dot}
  miTLS: {world: data/machines/miTLS_0.1.3_server_regular.dot}
  VerneMQ: {world: data/machines/VerneMQ__two_client_will_retain.dot}
  emqtt: {world: data/machines/emqtt__two_client_will_retain.dot}
  ActiveMQ: {world: data/machines/ActiveMQ__two_client_will_retain.dot}
  TCP_server_windows: {world: data/machines/tcp_server_windows_trans.dot}
  TCP_server_bsd: {world: data/machines/tcp_server_bsd_trans.dot}
seeds: [0, 1, 2]
