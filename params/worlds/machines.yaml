# Eight machines of the AALpy project. docs/worlds.md says how to put them in data/machines.
section: machines
base: {eval_lstar: true}
arms:
  tomita_3: {world: data/machines/tomita_3.dot}
  coffee: {world: data/machines/coffee_moore.dot}
  nRF52832: {world: data/machines/nRF52832.dot}
  OpenSSL: {world: data/machines/OpenSSL_1.0.2_server_regular.dot}
  NSS: {world: data/machines/NSS_3.17.4_server_regular.dot}
  TCP_client: {world: data/machines/TCP_Linux_Client.dot}
  mosquitto: {world: data/machines/mosquitto__two_client_will_retain.dot}
  TCP_server: {world: data/machines/tcp_server_ubuntu_trans.dot, seconds: 3600}
seeds: [0, 1, 2]
