# Trains an expert afresh for each of the paper's seven games, on the console's RAM:
#   usn sweep --env ram_experts --pipelines expert_training

study:
  tasks: [assault_ram, alien_ram, air_raid_ram, name_this_game_ram, qbert_ram, seaquest_ram, hero_ram]
  rates: [0]
  methods: [bc]
  baselines: []
  seeds: 1
  experts: 1

tasks:
  assault_ram: {expert: {pretrained: false}}  # The others extend it.
